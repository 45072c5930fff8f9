"""A user's function of a DataFrame of candles, as a source of one feature."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.signals.catalogue import CATEGORY_OF, Feature
from whybt.signals.sources import Peek

if TYPE_CHECKING:
    import pandas as pd

Formula = Callable[["pd.DataFrame"], Any]

OWN = "Own features"
_MOST_STACKED = 1_000_000


@overload
def feature(formula: Formula, /) -> OwnFeature: ...
@overload
def feature(
    *, group: str = OWN, subcategory: str | None = None, window: int | None = None, cumulative: bool = False
) -> Callable[[Formula], OwnFeature]: ...
def feature(
    formula: Formula | None = None,
    /,
    *,
    group: str = OWN,
    subcategory: str | None = None,
    window: int | None = None,
    cumulative: bool = False,
) -> OwnFeature | Callable[[Formula], OwnFeature]:
    """Describe a feature function. The first line of its docstring is its description.

    Parameters
    ----------
    group
        Explanations sum the features of a group.
    subcategory
        One of the catalogue's, which also gives the category, or a new one. Default: the group.
    window
        The most candles that a value depends on, its own included. It makes what-if bands much faster.
    cumulative
        The value depends on the whole history on purpose, as a running total does.
    """
    if window is not None and window < 1:
        raise InputError(f"A feature's window is at least 1 candle, not {window}.")

    def describe(formula: Formula) -> OwnFeature:
        description = (formula.__doc__ or "").strip().partition("\n")[0]
        name = getattr(formula, "__name__", type(formula).__name__)
        places = CATEGORY_OF.get(subcategory or group, OWN), subcategory or group, group
        return OwnFeature(
            formula,
            Feature(name, *places, "index", description, cumulative, complete=False, own=True),
            window,
        )

    return describe(formula) if formula else describe


@dataclass(frozen=True)
class OwnFeature:
    formula: Formula
    described: Feature
    window: int | None

    def __call__(self, candles: pd.DataFrame) -> Any:
        return self.formula(candles)

    @property
    def outputs(self) -> tuple[str]:
        return (self.described.name,)

    def columns(self, candles: Candles) -> Sequence[Floats]:
        name, frame = self.described.name, candles.to_frame()
        try:
            result = self.formula(frame)
            # A Series that dropped its warm-up rows still says which candle each value belongs to.
            if hasattr(result, "reindex") and len(result) < len(frame):
                result = result.reindex(frame.index)
            values = np.array(result, dtype=float)
        except Exception as error:
            raise InputError(f"The feature {name} failed: {type(error).__name__}: {error}") from error
        if values.shape != (len(candles),):
            raise InputError(
                f"The feature {name} must give one number for each of {len(candles):,} candles, "
                f"and gave the shape {values.shape}."
            )
        return [np.where(np.isfinite(values), values, np.nan)]

    def warm_up(self, columns: Sequence[Floats]) -> int:
        return int(np.append(np.isnan(columns[0]), False).argmin())

    def peeker(self) -> Peek:
        return _Peeker(self).peek


class _Peeker:
    """With a window, many alternatives take one call: each is put behind its own copy of the candles before it.

    That repeats their times, which a formula may read. So it is used only while it gives what single calls give.
    """

    def __init__(self, feature: OwnFeature) -> None:
        self._feature, self._stacks, self._tried_at = feature, True, -1

    def peek(self, history: Candles, alternatives: Candles) -> Sequence[Floats]:
        count, window, known = len(alternatives), self._feature.window, len(history)
        # One candle alone is a real one, and must equal the bulk value to the bit.
        if window is None or count == 1 or window > known:
            return [self._each(history, alternatives)]
        recent = history[known - window + 1 :]
        if self._stacks and window * count <= _MOST_STACKED:
            rows = np.tile(np.arange(window), (count, 1))
            rows[:, -1] += np.arange(count)
            with suppress(InputError):
                values = self._feature.columns(recent.followed_by(alternatives)[rows.ravel()])[0][
                    window - 1 :: window
                ]
                ends = np.array([0, count - 1])
                if self._tried_at == known or np.allclose(
                    values[ends], self._each(recent, alternatives[ends]), 1e-9, 0, True
                ):
                    self._tried_at = known
                    return [values]
            self._stacks = False
        return [self._each(recent, alternatives)]

    def _each(self, history: Candles, alternatives: Candles) -> Floats:
        series = (history.followed_by(alternatives[row : row + 1]) for row in range(len(alternatives)))
        return np.array([self._feature.columns(each)[0][-1] for each in series])
