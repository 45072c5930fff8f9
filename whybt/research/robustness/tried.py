"""The configs that were tried before this one was picked."""

from dataclasses import dataclass, field

import numpy as np

from whybt.arrays import Floats


def _no_returns() -> Floats:
    return np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Tried:
    """`count` includes the config itself. A sweep's rows also have returns, as (months, rows)."""

    count: int = 1
    months: list[str] = field(default_factory=list)
    returns: Floats = field(default_factory=_no_returns)
    buy_and_hold: Floats = field(default_factory=_no_returns)

    @property
    def known(self) -> int:
        return int(self.returns.shape[1])
