"""The what-if band: the closes of the deciding candle that give the same signal.

The score is not monotonic in the close. It jumps at the previous close (OBV), bends at the high and the low,
and curves in between (RSI, Bollinger). So the search samples the whole range, and looks closer wherever the
signal changes or the score bends enough to hide a change between two samples.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.explainers.moment import Moment
from whybt.reasons import SIGNAL_REASONS, STOPS
from whybt.signals.thresholds import Thresholds

# Both are fractions of the close: how exact an edge is, and the narrowest hidden change that is looked for.
_PRECISION = 1e-7
_RESOLUTION = 1e-5
# A single bend can carry the score at most (change of slope x width) from a chord. The rest is margin.
_CAUTION = 2.0


def explain_what_if(moment: Moment, search_range: float, guarded: bool) -> dict[str, Any]:
    """`guarded` says that a guard or a stop is set, which could act at another close whatever the signal."""
    candles, thresholds = moment.candles, moment.thresholds
    close, high, low, previous = candles.close[-1], candles.high[-1], candles.low[-1], candles.close[-2:][0]

    def score_at(closes: Floats) -> Floats:
        copies = candles[np.full(len(closes), -1)]
        alternatives = replace(
            copies, high=np.maximum(closes, high), low=np.minimum(closes, low), close=closes
        )
        return moment.model.score(moment.peek(alternatives))

    landmarks = np.array([high, low, np.nextafter(previous, 0), previous, np.nextafter(previous, np.inf)])
    landmarks = landmarks[np.abs(landmarks / close - 1) < search_range]
    closes, scores = _trace(
        score_at, np.unique(np.append(close * _grid(search_range), landmarks)), close, thresholds
    )
    actual = int(closes.searchsorted(close))
    signs = thresholds.signs(scores)
    same = signs == signs[actual]
    below, back_below = _first_changes(closes[actual::-1], same[actual::-1].tolist())
    above, back_above = _first_changes(closes[actual:], same[actual:].tolist())
    explanation: dict[str, Any] = {
        "signal": thresholds.direction(scores[actual]),
        "close": float(close),
        "close_band": [below, above],
        "same_again": [back_below, back_above],
        "search_range": search_range,
        "guarded": guarded,
        "signal_decided": moment.reason in SIGNAL_REASONS,
    }
    if moment.reason == "filter_closed":
        explanation["rule_level"] = moment.causal_filter.level()
    elif moment.level is not None:
        explanation["rule_level"] = {"close" if moment.reason in STOPS else "account_value": moment.level}
    return explanation


@cache
def _grid(search_range: float) -> Floats:
    """Multiples of the close, dense near it, where the features bend most."""
    offsets = np.geomspace(2 * _RESOLUTION, search_range, 36)
    return np.concatenate([1 - offsets[::-1], [1.0], 1 + offsets])


def _trace(
    score_at: Callable[[Floats], Floats], closes: Floats, close: float, thresholds: Thresholds
) -> tuple[Floats, Floats]:
    """Add closes until every change of signal lies between two that are all but equal."""
    scores = score_at(closes)
    while extra := _closes_to_try(closes, scores, close, thresholds):
        added = np.array(extra)
        closes, kept = np.unique(np.concatenate([closes, added]), return_index=True)
        scores = np.concatenate([scores, score_at(added)])[kept]
    return closes, scores


def _closes_to_try(closes: Floats, scores: Floats, close: float, thresholds: Thresholds) -> list[float]:
    widths = closes[1:] - closes[:-1]
    wide = widths > _PRECISION * close
    # Across a jump there is no slope to speak of.
    slopes = np.where(wide, (scores[1:] - scores[:-1]) / widths, np.nan)
    bends = np.full(len(closes), np.nan)
    bends[1:-1] = np.abs(slopes[1:] - slopes[:-1])
    margins = np.minimum(np.abs(scores - thresholds.entry), np.abs(scores - thresholds.exit))
    signs = thresholds.signs(scores)
    in_reach = np.minimum(margins[1:], margins[:-1]) < _CAUTION * widths * np.fmax(bends[1:], bends[:-1])
    changes = signs[1:] != signs[:-1]
    doubtful = (changes & wide) | (in_reach & (widths > _RESOLUTION * close))
    # Nothing is told of what lies beyond the place where the signal comes back.
    actual = int(closes.searchsorted(close))
    same = signs == signs[actual]
    doubtful[: np.flatnonzero(same[:actual] & ~same[1 : actual + 1]).max(initial=0)] = False
    doubtful[
        actual + 1 + np.flatnonzero(same[actual + 1 :] & ~same[actual:-1]).min(initial=len(closes)) :
    ] = False

    extra: list[float] = []
    for cell in doubtful.nonzero()[0].tolist():
        left, width = float(closes[cell]), float(widths[cell])
        shares = [0.25, 0.5, 0.75]
        if changes[cell]:
            # Bracket where the chord crosses the threshold, loosely and tightly. This saves most rounds of bisection.
            level = thresholds.entry if max(signs[cell], signs[cell + 1]) > 0 else thresholds.exit
            root = float((level - scores[cell]) / (scores[cell + 1] - scores[cell]))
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
