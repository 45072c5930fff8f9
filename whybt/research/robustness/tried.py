"""The configs that were tried before this one was picked."""

from dataclasses import dataclass, field

import numpy as np

from whybt.arrays import Floats
from whybt.research.sweeps.trials import Trials


def _no_returns() -> Floats:
    return np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Tried:
    """`count` includes the config itself. A sweep's rows also have returns, as (months, rows).

    `row` is set if the config was taken from the sweep.
    """

    count: int = 1
    months: list[str] = field(default_factory=list)
    returns: Floats = field(default_factory=_no_returns)
    buy_and_hold: Floats = field(default_factory=_no_returns)

    row: int | None = None

    @classmethod
    def with_sweep(cls, by_hand: int, sweep: Trials, row: int | None) -> "Tried":
        """The config is taken to be one of the sweep's rows, and so is counted once."""
        count = by_hand + max(sweep.tried - 1, 0)
        return cls(count, sweep.months, sweep.returns.T, sweep.buy_and_hold.T, row)

    @property
    def known(self) -> int:
        return int(self.returns.shape[1])
