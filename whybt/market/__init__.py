"""Candles, file readers, trading costs and the synthetic demo market."""
