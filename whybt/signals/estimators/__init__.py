"""Any scikit-learn estimator as a provider."""
