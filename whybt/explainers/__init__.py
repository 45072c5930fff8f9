"""The three explanations of a decision, and the hooks that produce them."""
