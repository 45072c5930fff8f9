"""Counterfactual histories: the nearest candles that would have put a forecast inside a target band."""
