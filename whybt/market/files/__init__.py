"""Candles from files as exchanges, sites and spreadsheets save them."""

from whybt.market.files.reading import Reading, read_candles

__all__ = ["Reading", "read_candles"]
