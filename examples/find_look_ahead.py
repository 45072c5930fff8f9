"""Find the feature that sees the future."""

import whybt


def momentum(candles):
    return candles.close.pct_change(6)


def tomorrow(candles):
    return candles.close.shift(-1) / candles.close


for fault in whybt.check(features=[momentum, tomorrow])["faults"]:
    print(fault["text"])
