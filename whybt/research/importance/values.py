"""SHAP values of each model's decisions and training rows, in bulk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.engine.history import Progress, no_progress
from whybt.market.times import Period
from whybt.signals.fitted import Fitted, filled
from whybt.signals.table import FeatureTable

SCORE = "score"

# The most training rows of a model, and the most decisions of a run, that are explained. Each pair is for models
# that explain many inputs at once and for those that take them one by one.
_TRAINING_ROWS = 250, 20
_DECISIONS = 200_000, 300
# A slow model gets about as many explanations as its trades did, and a short run enough for a mean.
_SLOW_DECISIONS_EACH, _FEWEST_DECISIONS = 10, 30
# Its training rows are only looked at, and are set against every fourth input of the background.
_THINNING = 4


class Tenure(NamedTuple):
    """A model, the window that it was fitted on, and the rows of the table that it decided on."""

    fitted: Fitted
    window: Period
    rows: Ints


class Explained(NamedTuple):
    """`values` has a row for each of `rows` and a column for each of `features`, for each output."""

    rows: Ints
    features: tuple[str, ...]
    values: Mapping[str, Floats]


def spaced(items: Ints, most: int) -> Ints:
    return items.take(np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(np.int64))


@dataclass(frozen=True, eq=False)
class ShapValues:
    table: FeatureTable
    tenures: Sequence[Tenure]
    progress: Progress = no_progress

    @cached_property
    def in_bulk(self) -> bool:
        first = self.tenures[0]
        return self._in_bulk(first, self._inputs(first, first.rows[:1])) is not None

    def of_decisions(self) -> list[Explained]:
        every = np.concatenate([tenure.rows for tenure in self.tenures])
        wanted = np.zeros(len(self.table.candles), bool)
        slow = min(max(_SLOW_DECISIONS_EACH * len(self.tenures), _FEWEST_DECISIONS), _DECISIONS[1])
        wanted[spaced(every, _DECISIONS[0] if self.in_bulk else slow)] = True
        found = []
        for done, tenure in enumerate(self.tenures, start=1):
            if (rows := tenure.rows[wanted[tenure.rows]]).size:
                found.append(self._explain(tenure, rows))
            self.progress("Explaining decisions", done, len(self.tenures))
        return found

    def of_training(self, model: int) -> Explained:
        """Bulk values are quicker to work out again than they are worth keeping."""
        if model in self._kept:
            return self._kept[model]
        tenure, table = self.tenures[model], self.table
        fitted = table.complete(
            tenure.fitted.layout, table.candles.settled_in(tenure.window, tenure.fitted.horizon)
        )
        # A model that learns nothing may have no training rows.
        rows = np.arange(fitted.start, fitted.stop) if fitted.stop > fitted.start else tenure.rows
        found = self._explain(tenure, spaced(rows, _TRAINING_ROWS[not self.in_bulk]), _THINNING)
        return found if self.in_bulk else self._kept.setdefault(model, found)

    @cached_property
    def _kept(self) -> dict[int, Explained]:
        return {}

    def _explain(self, tenure: Tenure, rows: Ints, thinning: int = 1) -> Explained:
        fitted, inputs = tenure.fitted, self._inputs(tenure, rows)
        if (values := self._in_bulk(tenure, inputs)) is None:
            background = cache(lambda: self.table.background(fitted.layout, tenure.window)[::thinning])
            values = {SCORE: np.array([fitted.attribute(one, background).values for one in inputs])}
        return Explained(rows, fitted.layout.features, values)

    def _in_bulk(self, tenure: Tenure, inputs: Floats) -> Mapping[str, Floats] | None:
        fitted = tenure.fitted
        return fitted.model.attribute_all(
            filled(inputs, fitted.fill),
            lambda: filled(self.table.background(fitted.layout, tenure.window), fitted.fill),
        )

    def _inputs(self, tenure: Tenure, rows: Ints) -> Floats:
        block = self.table.inputs(tenure.fitted.layout, slice(int(rows[0]), int(rows[-1]) + 1))
        return np.asarray(block[rows - rows[0]])
