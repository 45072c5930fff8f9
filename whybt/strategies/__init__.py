"""The trading rule, and the backtrader strategy and array scorer that apply it."""
