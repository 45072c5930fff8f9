"""The costs at which a strategy's result would vanish. Its trades are held fixed, and no model is refitted."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.optimize import brentq

from whybt.market.costs import AccountSettings, Costs
from whybt.research.robustness.tracks import Track

HIGHEST_RATE = 0.05


class Trips:
    """An account's final value, and holding's, as functions of the costs."""

    def __init__(self, track: Track, paid: Costs[float]) -> None:
        self.cash, last_close = float(track.account.value[0]), float(track.candles.close[-1])
        self._market = last_close / float(track.candles.open[1])
        buys = [place for place, fill in enumerate(track.fills) if fill.side == "buy"]
        trips = []
        for place, after in zip_longest(buys, buys[1:]):
            buy, *sales = track.fills[place:after]
            sold_at = float(sales[-1].price) / paid.fill_price("sell", 1.0) if sales else last_close
            growth = sold_at / float(buy.price) * paid.fill_price("buy", 1.0)
            trips.append((float(buy.value / (buy.value + buy.cash_after)), growth, bool(sales)))
        self._share, self._growth, self._closed = np.array(trips).reshape(-1, 3).T

    def value(self, costs: Costs[float]) -> float:
        kept = np.where(self._closed, costs.round_trip(1.0), _bought(costs))
        return self.cash * float((1 + self._share * (self._growth * kept - 1)).prod())

    def holding(self, costs: Costs[float]) -> float:
        return self.cash * self._market * _bought(costs)


def break_even(tracks: Sequence[Track], account: AccountSettings) -> dict[str, Any]:
    """For each of fee and slippage, with the other as it is set.

    A rate of 0 says that the strategy falls short even then, and None that no rate up to 5% makes it.
    """
    if not any(track.account.round_trips for track in tracks):
        return {"skipped": "The strategy made no round trip."}
    parts = [Trips(track, Costs(account.fee, account.slippage)) for track in tracks]

    def rates(surplus: Callable[[Trips, Costs[float]], float]) -> dict[str, float | None]:
        return {
            "fee": _root(lambda rate: sum(surplus(each, Costs(rate, account.slippage)) for each in parts)),
            "slippage": _root(lambda rate: sum(surplus(each, Costs(account.fee, rate)) for each in parts)),
        }

    return {
        "paid": {"fee": account.fee, "slippage": account.slippage},
        "profit": rates(lambda each, costs: each.value(costs) - each.cash),
        "holding": rates(lambda each, costs: each.value(costs) - each.holding(costs)),
    }


def _bought(costs: Costs[float]) -> float:
    return (1 - costs.fee) / costs.fill_price("buy", 1.0)


def _root(surplus: Callable[[float], float]) -> float | None:
    if surplus(0.0) <= 0:
        return 0.0
    return float(brentq(surplus, 0.0, HIGHEST_RATE)) if surplus(HIGHEST_RATE) < 0 else None
