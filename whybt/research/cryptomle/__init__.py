"""The experiments of "Leveraging Explainable AI to Support Cryptocurrency Investors"."""
