"""Accounts and candle returns, by day and by month."""

from dataclasses import dataclass

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.research.account import Account


@dataclass(frozen=True, eq=False)
class Calendar:
    """The days or months that have a candle: each one's name and last close."""

    names: list[str]
    ends: Ints

    @classmethod
    def of(cls, account: Account, unit: str) -> Calendar:
        """`unit` is D or M. A close at midnight ends the day before it."""
        times = account.times[1:]
        periods = (times - 1).astype("datetime64[ms]").astype(f"datetime64[{unit}]")
        last = np.append(periods[1:] != periods[:-1], True)
        return cls(periods[last].astype(str).tolist(), times[last])

    def __len__(self) -> int:
        return len(self.ends)

    def returns(self, account: Account) -> Floats:
        value: Floats = np.append(account.value[0], account.value[account.times.searchsorted(self.ends)])
        return value[1:] / value[:-1] - 1

    def sums(self, times: Ints, values: Floats) -> Floats:
        return np.bincount(self.ends.searchsorted(times), values, len(self)).astype(float)
