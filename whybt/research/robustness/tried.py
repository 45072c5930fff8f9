"""The configs that were tried before this one was picked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.research.sweeps.store import Trial
from whybt.research.sweeps.trials import Trials


class Known(NamedTuple):
    """The rows' returns and their log gains over holding, as (months, rows), and how many other configs have none."""

    returns: Floats
    gains: Floats
    others: int


@dataclass(frozen=True, eq=False)
class Tried:
    """`by_hand` includes the config itself, also if that is `row` of the sweep."""

    by_hand: int = 1
    sweep: Trials | None = None
    row: Trial | None = None

    @property
    def count(self) -> int:
        rows = self.sweep.tried if self.sweep else 0
        return self.by_hand + rows - bool(self.row and self.row.status != "pending")

    def on(self, months: Sequence[str]) -> Known:
        """Rows that lack any of `months` are only counted, as their returns would be no fair comparison."""
        sweep, none = self.sweep, np.empty((len(months), 0))
        if not (sweep and set(months) <= set(sweep.months)):
            return Known(none, none, self.count - 1)
        places = np.searchsorted(sweep.months, months)
        returns, holding = sweep.returns.T[places], sweep.buy_and_hold.T[places]
        others = len(sweep.done) - bool(self.row and self.row.status == "done")
        return Known(returns, np.log1p(returns) - np.log1p(holding), self.count - 1 - others)
