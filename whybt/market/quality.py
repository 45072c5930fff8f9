"""Candles that cannot be right, and candles that deserve a second look."""

from dataclasses import dataclass

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.market.candles import Candles

# Adjusted prices are products of floats, so a close can pass the high by a rounding error.
_ROUNDING = 1 + 1e-12
JUMP_FACTOR = 1.25
JUMP_MULTIPLE = 20


def impossibilities(
    open: Floats, high: Floats, low: Floats, close: Floats, volume: Floats
) -> dict[str, Bools]:
    """Each way in which a candle can be impossible, and which candles are so."""
    bottom, top = np.minimum(open, close), np.maximum(open, close)
    return {
        "a value is missing or infinite": ~np.all(
            [np.isfinite(x) for x in (open, high, low, close, volume)], 0
        ),
        "a price is not above zero": np.minimum(bottom, low) <= 0,
        "the volume is negative": volume < 0,
        "the high is below the low": high * _ROUNDING < low,
        "the high is below the open or the close": high * _ROUNDING < top,
        "the low is above the open or the close": low > bottom * _ROUNDING,
    }


@dataclass(frozen=True, slots=True)
class Jump:
    """The candle that opens at `time` reached `change`, as a fraction, from the previous close."""

    time: int
    change: float


def suspect_jumps(candles: Candles) -> list[Jump]:
    """Candles whose high or low is far from the previous close: a bad tick, a split or a real crash.

    Far is over JUMP_FACTOR times either way, and over JUMP_MULTIPLE times the median such move.
    """
    up, down = (np.log(extreme[1:] / candles.close[:-1]) for extreme in (candles.high, candles.low))
    move = np.where(up > -down, up, down)
    if not move.size:
        return []
    far = abs(move) > max(np.log(JUMP_FACTOR), JUMP_MULTIPLE * np.median(abs(move)))
    return list(map(Jump, candles.time[1:][far].tolist(), np.expm1(move[far]).tolist(), strict=True))
