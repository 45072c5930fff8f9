"""Features, the provider contract, the providers and walk-forward fitting."""
