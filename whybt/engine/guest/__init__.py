"""whybt as a guest in a user's own Cerebro."""
