"""The pages of the two forecasting papers' reproductions, from their results."""
