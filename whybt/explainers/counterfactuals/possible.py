"""The nearest possible candles: low <= open, close <= high, and each value within its limits."""

import numpy as np

from whybt.arrays import Floats

OPEN, HIGH, LOW, CLOSE, VOLUME = range(5)


def possible(candles: Floats, weights: Floats, least: Floats, most: Floats) -> Floats:
    """The projection of `candles`, (..., OHLCV), in the squared distance with these `weights`.

    `least` and `most` must leave room for a possible candle. Prices that are out of order meet at their
    weighted mean, as in isotonic regression.
    """
    sums = candles * weights
    (o, h, low, c), (wo, wh, wl, wc) = ([each[..., i] for i in range(VOLUME)] for each in (sums, weights))

    def pooled(end: Floats, weight: Floats) -> list[Floats]:
        with_open, open_weight = end + o, weight + wo
        return [with_open / open_weight, (end + c) / (weight + wc), (with_open + c) / (open_weight + wc)]

    top = np.maximum.reduce([candles[..., HIGH], *pooled(h, wh)])
    bottom = np.minimum.reduce([candles[..., LOW], *pooled(low, wl)])
    flat, mean = bottom > top, (o + h + low + c) / (wo + wh + wl + wc)
    top, bottom = np.where(flat, mean, top), np.where(flat, mean, bottom)
    result = candles.copy()
    result[..., HIGH], result[..., LOW] = top, bottom
    for body in (OPEN, CLOSE):
        result[..., body] = np.minimum(np.maximum(candles[..., body], bottom), top)
    return np.minimum(np.maximum(result, least), most)


def ordered_limits(least: Floats, most: Floats) -> tuple[Floats, Floats]:
    """The same limits, tightened so that clipping to them keeps a candle's prices in order."""
    least, most = least.copy(), most.copy()
    for below, above in ((LOW, OPEN), (LOW, CLOSE), (OPEN, HIGH), (CLOSE, HIGH)):
        least[..., above] = np.maximum(least[..., above], least[..., below])
    for below, above in ((OPEN, HIGH), (CLOSE, HIGH), (LOW, OPEN), (LOW, CLOSE)):
        most[..., below] = np.minimum(most[..., below], most[..., above])
    return least, most


def is_possible(candles: Floats) -> bool:
    body = candles[..., [OPEN, CLOSE]]
    ordered = (candles[..., LOW] <= body.min(axis=-1)) & (body.max(axis=-1) <= candles[..., HIGH])
    return bool(
        np.isfinite(candles).all() and (ordered & (candles[..., LOW] > 0) & (candles[..., VOLUME] >= 0)).all()
    )
