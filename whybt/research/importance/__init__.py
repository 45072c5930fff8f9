"""SHAP values through time: which features a run's models lean on, and how that changes."""
