"""whybt: a backtrader plugin that says why each trade happened."""
