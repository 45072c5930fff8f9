"""The Open-filter study for readers."""
