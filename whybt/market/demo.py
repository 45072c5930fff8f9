"""A synthetic market: a seeded random walk, with an edge from Open planted in a known span."""

import numpy as np

from whybt.market.candles import Candles
from whybt.market.times import HOUR, Period, parse_period

SYMBOL = "SYNTH/USDT"
# Years without crypto markets, so that no one takes these candles for real ones.
HISTORY = Period(parse_period("2001-01").start, parse_period("2006-06").end)
PLANTED = Period(parse_period("2004-01").start, HISTORY.end)

_TIMEFRAME = 4 * HOUR
_VOLATILITY = 0.01
_STRENGTH = 0.25
_STEPS_IN_CANDLE = 16


def synthetic_market(seed: int) -> Candles:
    """In `PLANTED`, each candle takes back a quarter of the last one's move from open to close, on average.

    So for a given close, a higher open makes a rise likelier. Elsewhere nothing predicts the next close.
    """
    random = np.random.default_rng(seed)
    time = np.arange(HISTORY.start, HISTORY.end, _TIMEFRAME)
    steps = random.normal(0, _VOLATILITY / np.sqrt(_STEPS_IN_CANDLE), (len(time), _STEPS_IN_CANDLE))
    moves = steps.sum(axis=1)
    for row in np.flatnonzero(time >= PLANTED.start).tolist():
        reversal = _STRENGTH * moves[row - 1]
        moves[row] -= reversal
        steps[row] -= reversal / _STEPS_IN_CANDLE
    paths = 1000 * np.exp(steps.cumsum()).reshape(steps.shape)
    close = paths[:, -1].copy()
    open_ = np.append(1000.0, close[:-1])
    high, low = np.maximum(paths.max(axis=1), open_), np.minimum(paths.min(axis=1), open_)
    volume = random.lognormal(6, 0.4, len(time)) * (high - low) / open_ / _VOLATILITY
    return Candles(_TIMEFRAME, time, open_, high, low, close, volume)
