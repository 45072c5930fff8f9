"""The what-if band: the closes of the deciding candle that give the same signal.

The score is not monotonic in the close. It jumps at the previous close (OBV), bends at the high and the low,
and curves in between (RSI, Bollinger). So the search samples the whole range, and looks closer wherever the
signal changes or the score bends enough to hide a change between two samples.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.explainers.moment import Moment
from whybt.signals.provider import is_up

# Both are fractions of the close: how exact an edge is, and the narrowest hidden change that is looked for.
_PRECISION = 1e-7
_RESOLUTION = 1e-5
# A single bend can carry the score at most (change of slope x width) from a chord. The rest is margin.
_CAUTION = 2.0


def explain_what_if(moment: Moment, search_range: float, guarded: bool) -> dict[str, Any]:
    """`guarded` says that a loss guard is set, which could sell at another close whatever the signal."""
    candles = moment.candles
    close, high, low, previous = candles.close[-1], candles.high[-1], candles.low[-1], candles.close[-2:][0]

    def score_at(closes: Floats) -> Floats:
        alternatives = {
            "open": np.full(len(closes), candles.open[-1]),
            "high": np.maximum(closes, high),
            "low": np.minimum(closes, low),
            "close": closes,
            "volume": np.full(len(closes), candles.volume[-1]),
        }
        return moment.model.score(moment.peek(alternatives))

    landmarks = np.array([high, low, np.nextafter(previous, 0), previous, np.nextafter(previous, np.inf)])
    landmarks = landmarks[np.abs(landmarks / close - 1) < search_range]
    closes, scores = _trace(score_at, np.unique(np.append(close * _grid(search_range), landmarks)), close)
    actual = int(closes.searchsorted(close))
    same = is_up(scores) == is_up(scores)[actual]
    below, back_below = _first_changes(closes[actual::-1], same[actual::-1].tolist())
    above, back_above = _first_changes(closes[actual:], same[actual:].tolist())
    explanation: dict[str, Any] = {
        "signal": "up" if is_up(scores)[actual] else "down",
        "close": float(close),
        "close_band": [below, above],
        "same_again": [back_below, back_above],
        "search_range": search_range,
        "guarded": guarded,
        "signal_decided": moment.reason in ("signal", "already_long", "already_flat"),
    }
    if moment.reason == "filter_closed":
        weights, causal_filter = moment.model.edges(), moment.causal_filter
        explanation["rule_level"] = {
            "edge_threshold": causal_filter.edge_threshold,
            "weights": {source: weights[source] for source in sorted(causal_filter.sources)},
        }
    elif moment.level is not None:
        explanation["rule_level"] = {"account_value": moment.level}
    return explanation


@cache
def _grid(search_range: float) -> Floats:
    """Multiples of the close, dense near it, where the features bend most."""
    offsets = np.geomspace(2 * _RESOLUTION, search_range, 36)
    return np.concatenate([1 - offsets[::-1], [1.0], 1 + offsets])


def _trace(score_at: Callable[[Floats], Floats], closes: Floats, close: float) -> tuple[Floats, Floats]:
    """Add closes until every change of signal lies between two that are all but equal."""
    scores = score_at(closes)
    while extra := _closes_to_try(closes, scores, close):
        added = np.array(extra)
        closes, kept = np.unique(np.concatenate([closes, added]), return_index=True)
        scores = np.concatenate([scores, score_at(added)])[kept]
    return closes, scores


def _closes_to_try(closes: Floats, scores: Floats, close: float) -> list[float]:
    widths = closes[1:] - closes[:-1]
    wide = widths > _PRECISION * close
    # Across a jump there is no slope to speak of.
    slopes = np.where(wide, (scores[1:] - scores[:-1]) / widths, np.nan)
    bends = np.full(len(closes), np.nan)
    bends[1:-1] = np.abs(slopes[1:] - slopes[:-1])
    margins, up = np.abs(scores), is_up(scores)
    in_reach = np.minimum(margins[1:], margins[:-1]) < _CAUTION * widths * np.fmax(bends[1:], bends[:-1])
    changes = up[1:] != up[:-1]

    extra: list[float] = []
    for cell in ((changes & wide) | (in_reach & (widths > _RESOLUTION * close))).nonzero()[0].tolist():
        left, width = float(closes[cell]), float(widths[cell])
        shares = [0.25, 0.5, 0.75]
        if changes[cell]:
            # Bracket where the chord crosses zero, loosely and tightly. This saves most rounds of bisection.
            root = float(margins[cell] / (margins[cell] + margins[cell + 1]))
            tight = 0.4 * _PRECISION * close / width
            shares += [root - 0.01, root - tight, root + tight, root + 0.01]
        extra += [left + share * width for share in shares if 0 < share < 1]
    return extra


def _first_changes(closes: Floats, same: list[bool]) -> tuple[float | None, float | None]:
    """Going outward: the last close that keeps the signal, and the first beyond it that has it again."""
    if False not in same:
        return None, None
    flipped = same.index(False)
    again = float(closes[same.index(True, flipped)]) if True in same[flipped:] else None
    return float(closes[flipped - 1]), again
