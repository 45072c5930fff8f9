"""From raw inputs to what a network reads, and from its outputs back. Gradients pass through both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybt.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """(value - centre) / spread along the last axis.

    With `relative`, the names of a window's series, prices first become multiples of the window's last close,
    and volume the log of one plus its multiple of the window's mean. Levels would leave the training range.
    """

    centre: Floats
    spread: Floats
    relative: tuple[str, ...] = ()

    @classmethod
    def none(cls, relative: Sequence[str] = ()) -> Scaling:
        return cls(np.zeros(1), np.ones(1), tuple(relative))

    @classmethod
    def standard(cls, values: Floats, relative: Sequence[str] = ()) -> Scaling:
        rows = cls.none(relative).apply(torch.tensor(values)).flatten(0, -2).numpy()
        return cls(rows.mean(axis=0), _usable(rows.std(axis=0), rows), tuple(relative))

    @classmethod
    def min_max(cls, values: Floats) -> Scaling:
        rows = values.reshape(-1, values.shape[-1])
        return cls(rows.min(axis=0), _usable(np.ptp(rows, axis=0), rows))

    def uncentred(self) -> Scaling:
        return replace(self, centre=np.zeros_like(self.centre))

    def apply(self, values: Tensor) -> Tensor:
        if self.relative:
            close = self.relative.index("Close")
            volume = torch.tensor([name == "Volume" for name in self.relative])
            mean = values.mean(dim=1, keepdim=True)
            values = values / torch.where(volume, mean + (mean == 0), values[:, -1:, close, None])
            values = torch.where(volume, values.log1p(), values)
        return (values - torch.from_numpy(self.centre)) / torch.from_numpy(self.spread)

    def undo(self, values: Tensor) -> Tensor:
        return values * torch.from_numpy(self.spread) + torch.from_numpy(self.centre)

    def state(self) -> dict[str, Any]:
        return {"centre": self.centre.tolist(), "spread": self.spread.tolist(), "relative": self.relative}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Scaling:
        return cls(
            np.array(state["centre"], float), np.array(state["spread"], float), tuple(state["relative"])
        )


def _usable(spread: Floats, rows: Floats) -> Floats:
    """A constant column's spread is rounding noise, which must not be blown up."""
    return np.where(spread > 1e-12 * np.abs(rows).max(axis=0), spread, 1.0)
