"""Target bands, in prices. A band says which forecasts are asked for. It is no confidence interval.

Each function takes histories, (n, candles, OHLCV), and gives the least and the most close for each of the
next `steps`. An open side is infinite.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError, suggest
from whybt.explainers.counterfactuals.possible import CLOSE, HIGH, LOW


class Band(NamedTuple):
    low: Floats
    high: Floats


def trend(
    history: Floats, steps: int, change: Floats | float, width: float = 1.0, shift: float = 0.0
) -> Band:
    """A corridor of `width` deviations each way, from the mean close to `change` of that mean beyond it.

    The paper multiplies the mean by the deviation. That has the unit of a price only if the deviation is
    relative, as it is here. A single step is the corridor's end.
    """
    closes = history[..., CLOSE]
    mean, deviation = closes.mean(axis=1, keepdims=True), closes.std(axis=1, keepdims=True)
    middle = mean * (1 + shift + change * np.linspace(1, 0, steps)[::-1])
    return Band(middle - width * deviation, middle + width * deviation)


def levels(history: Floats, steps: int, scenario: Literal["breakout", "breakdown", "range"]) -> Band:
    """A last close above the resistance or below the support, or all closes between the two.

    The resistance is the history's highest high, and the support its lowest low.
    """
    support, resistance = history[..., LOW].min(axis=1), history[..., HIGH].max(axis=1)
    if scenario == "range":
        return Band(*(np.repeat(each[:, None], steps, axis=1) for each in (support, resistance)))
    if scenario == "breakout":
        return at_last_step(len(history), steps, resistance, np.inf)
    return at_last_step(len(history), steps, -np.inf, support)


def value_at_risk(history: Floats, steps: int, confidence: float = 0.95) -> Band:
    """A last close that would set off a risk alert: a loss beyond the history's VaR, scaled by root time."""
    closes = history[..., CLOSE]
    worst = np.quantile(np.diff(np.log(closes)), 1 - confidence, axis=1)
    return at_last_step(len(history), steps, -np.inf, closes[:, -1] * np.exp(worst * np.sqrt(steps)))


def objective(history: Floats, steps: int, roi: float | None = None, drawdown: float | None = None) -> Band:
    """A return of at least `roi` by the last close, and no close more than `drawdown` below the present one."""
    close = history[:, -1, CLOSE]
    band = at_last_step(len(history), steps, -np.inf if roi is None else close * (1 + roi), np.inf)
    return (
        band if drawdown is None else band._replace(low=np.maximum(band.low, close[:, None] * (1 - drawdown)))
    )


def at_last_step(count: int, steps: int, low: Floats | float, high: Floats | float) -> Band:
    band = Band(np.full((count, steps), -np.inf), np.full((count, steps), np.inf))
    band.low[:, -1], band.high[:, -1] = low, high
    return band


Kind = Literal["trend", "breakout", "breakdown", "range", "var", "roi", "drawdown"]

_USES = {"trend": ("change", "width"), "var": ("confidence",), "roi": ("change",), "drawdown": ("change",)}


@dataclass(frozen=True)
class Target:
    """A user's band: of a `kind`, or for the last forecast close, `above` and `below` a price, or both."""

    kind: Kind | None = None
    above: float | None = None
    below: float | None = None
    change: float | None = None
    width: float | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise InputError(f"{self.kind!r} is not a kind of band. {suggest(self.kind, get_args(Kind))}")
        least = 0 if self.kind == "drawdown" else -1
        ranges = {"change": (least, 1), "width": (0, 100), "confidence": (0.5, 1)}
        for name, (low, high) in (ranges | dict.fromkeys(("above", "below"), (0, np.inf))).items():
            if (value := getattr(self, name)) is None:
                continue
            if name in ranges and name not in _USES.get(self.kind or "", ()):
                users = " or ".join(kind for kind, names in _USES.items() if name in names)
                raise InputError(f"{name} applies only to the band {users}.")
            if not low < value < high:
                wanted = f"between {low:g} and {high:g}" if name in ranges else "a positive price"
                raise InputError(f"{name} must be {wanted}, not {value:g}.")

    @property
    def holds_close(self) -> bool:
        """These are moves from the present close. Moving that close itself would answer nothing."""
        return self.kind in ("breakout", "breakdown", "var", "roi", "drawdown")

    def band(self, history: Floats, horizon: int, steps: int) -> Band:
        """For a model that gives the last `steps` of the next `horizon` closes."""
        own = at_last_step(len(history), horizon, self.above or -np.inf, self.below or np.inf)
        kind = self._of_kind(history, horizon) or own
        band = Band(np.maximum(kind.low, own.low)[:, -steps:], np.minimum(kind.high, own.high)[:, -steps:])
        if (empty := band.low >= band.high).any():
            low, high = band.low[empty][0], band.high[empty][0]
            raise InputError(f"No close is both above {low:,.8g} and below {high:,.8g}. Widen the band.")
        return band

    def _of_kind(self, history: Floats, horizon: int) -> Band | None:
        change = 0.05 if self.change is None else self.change
        match self.kind:
            case "trend":
                return trend(history, horizon, change, self.width or 1.0)
            case "breakout" | "breakdown" | "range":
                return levels(history, horizon, self.kind)
            case "var":
                return value_at_risk(history, horizon, self.confidence or 0.95)
            case "roi" | "drawdown":
                return objective(history, horizon, **{self.kind: change})
        return None
