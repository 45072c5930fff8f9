"""Neural networks as providers. Importing the settings does not import torch."""
