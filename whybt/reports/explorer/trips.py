"""Round trips, and what drove those that won against those that lost."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from whybt.ledger.entries import Entry

# With fewer on either side, a standard error says little.
_FEWEST = 5


class RoundTrip(NamedTuple):
    """From the fill that opened a position to the one that closed it. `stake` is what went into it."""

    first: Entry
    last: Entry
    profit: float
    stake: float

    @property
    def gain(self) -> float:
        return self.profit / self.stake


def round_trips(trades: Sequence[Entry], *, any_orders: bool) -> Iterator[RoundTrip]:
    """Of one symbol, after fees. What is held at either end, such as dust, counts at that fill's price."""
    first, profit, stake = None, 0.0, 0.0
    for trade in trades:
        sign, held = (1 if trade["side"] == "buy" else -1), trade["position_after"]
        change = sign * trade["quantity"] - trade["fee"] * _fee_in_base(trade)
        # Two of whybt's own buys in a row mean that the venue dropped the first.
        if first is None or (sign > 0 and not any_orders):
            first, profit, stake = trade, (change - held) * trade["price"], 0.0
        profit -= sign * trade["value"] + trade["fee"] * (not _fee_in_base(trade)) + trade["other_fees"]
        if trade["side"] == first["side"]:
            stake += trade["value"]
        elif held * sign >= 0 or not any_orders:
            yield RoundTrip(first, trade, profit + held * trade["price"], stake)
            # A fill that passes through flat also opens the next.
            first = trade if any_orders and held else None
            profit, stake = -held * trade["price"], abs(held) * trade["price"]


def winners_and_losers(trips: Sequence[RoundTrip]) -> dict[str, Any]:
    """Mean SHAP values at the buy that opened each. `error` is the standard error of their difference."""
    explained = [each for each in trips if each.first["side"] == "buy" and each.first["shap"]]
    sides = [[each for each in explained if (each.profit > 0) == won] for won in (True, False)]

    def compared(key: str) -> Iterator[dict[str, Any]]:
        for name in dict.fromkeys(name for each in explained for name in each.first["shap"][key]):
            won, lost = (
                np.array([each.first["shap"][key].get(name, 0.0) for each in side]) for side in sides
            )
            enough = min(len(won), len(lost)) >= _FEWEST
            error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in (won, lost))) if enough else None
            if won.any() or lost.any():
                yield {"name": name, "won": won.mean(), "lost": lost.mean(), "error": error}

    levels = {"group": "groups", "feature": "values"}
    return {
        "won": len(sides[0]),
        "lost": len(sides[1]),
        "levels": {level: list(compared(key)) if all(sides) else [] for level, key in levels.items()},
    }


def _fee_in_base(trade: Entry) -> bool:
    return bool(trade["fee_currency"] == trade["symbol"].split("/")[0])
