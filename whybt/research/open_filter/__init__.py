"""The Open-filter paper's study."""
