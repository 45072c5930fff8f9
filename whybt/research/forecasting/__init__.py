"""The experiments of the two forecasting papers."""
