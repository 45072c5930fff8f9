"""NOTEARS-MLP: a network for each node, whose first layer says which edges exist."""
