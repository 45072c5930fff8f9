"""How often an edge survives when the model is fitted again on a block bootstrap of its rows."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from whybt.arrays import Ints
from whybt.errors import InputError

# Fewer blocks than this would give nearly the same rows each time, and so call every edge stable.
_LEAST_BLOCKS = 4


class Bootstrap(NamedTuple):
    """A refit keeps an edge if its weight has the same sign, and is above `threshold` in size."""

    refits: int
    block: int
    seed: int
    threshold: float

    def samples(self, rows: int) -> Iterator[Ints]:
        """Circular blocks, so that each row is as likely as any other."""
        if rows < _LEAST_BLOCKS * self.block:
            raise InputError(
                f"filter.block is {self.block:,} candles, and a model has only {rows:,} to draw from. "
                f"Set it to {max(rows // _LEAST_BLOCKS, 1):,} or less, or lengthen walk_forward.train."
            )
        random = np.random.default_rng(self.seed)
        for _ in range(self.refits):
            starts = random.integers(rows, size=-(-rows // self.block))
            yield (starts[:, None] + np.arange(self.block)).ravel()[:rows] % rows

    def stability(
        self, weights: Mapping[str, float], rows: int, refit: Callable[[Ints], Mapping[str, float]]
    ) -> dict[str, float]:
        """Of each edge that exists. `refit` gives the weights on a sample of the `rows` rows."""
        signs = {name: np.sign(weight) for name, weight in weights.items() if abs(weight) > self.threshold}
        refits = list(map(refit, self.samples(rows))) if signs else []
        return {
            name: sum(bool(each.get(name, 0) * sign > self.threshold) for each in refits) / self.refits
            for name, sign in signs.items()
        }
