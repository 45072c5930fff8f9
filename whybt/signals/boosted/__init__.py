"""CryptoMLE's model: boosted trees that tell Uptrend, Downtrend and Stationary apart."""
