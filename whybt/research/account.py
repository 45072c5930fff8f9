"""The account's value through time and its statistics, beside buy-and-hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.brokers.wallet import Execution, Wallet
from whybt.ledger.records import Fill
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings
from whybt.market.times import DAY

_YEAR = 365.25 * DAY
# A yearly rate from a few days says nothing, and can overflow.
_SHORTEST_FOR_CAGR = 28 * DAY


@dataclass(frozen=True)
class Account:
    """Value and exposure at each close of `candles`, whose first is the one decided on first."""

    candles: Candles
    value: Floats
    long: Bools
    fees: float
    trades: int
    round_trips: int

    @classmethod
    def after(cls, candles: Candles, cash: float, fills: Sequence[Fill]) -> "Account":
        return cls._build(candles, cash, [fill.filled_at for fill in fills], fills)

    @classmethod
    def buy_and_hold(cls, candles: Candles, settings: AccountSettings) -> "Account":
        """All in at the first open that the strategy could trade, at the same costs."""
        purchase = Wallet(settings).quote("buy", float(candles.open[1]))
        return cls._build(
            candles, settings.cash, *(([candles.time[1]], [purchase]) if purchase else ([], []))
        )

    @classmethod
    def _build(
        cls, candles: Candles, cash: float, times: Sequence[int], fills: Sequence[Fill | Execution]
    ) -> "Account":
        balances = np.array([(cash, 0.0), *((fill.cash_after, fill.position_after) for fill in fills)], float)
        bought = np.diff(balances[:, 1], prepend=0.0) > 0
        latest = np.searchsorted(times, candles.time, side="right")
        value = balances[latest, 0] + balances[latest, 1] * candles.close
        fees = sum(
            float(fill.fee) * (float(fill.price) if buy else 1)
            for fill, buy in zip(fills, bought[1:], strict=True)
        )
        return cls(candles, value, bought[latest], float(fees), len(fills), int((~bought[1:]).sum()))

    def statistics(self) -> dict[str, float | None]:
        """Ratios are annualised from candle returns, with no risk-free rate. Undefined ones are None."""
        value, span = self.value, int(self.candles.time[-1] - self.candles.time[0])
        growth, returns = float(value[-1] / value[0]), value[1:] / value[:-1] - 1
        reward = float(returns.mean() * np.sqrt(len(returns) * _YEAR / span))
        deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
        downside = float(np.sqrt(np.mean(np.minimum(returns, 0) ** 2)))
        return {
            "final_value": float(value[-1]),
            "return": growth - 1,
            "cagr": growth ** (_YEAR / span) - 1 if span >= _SHORTEST_FOR_CAGR else None,
            "sharpe": reward / deviation if deviation else None,
            "sortino": reward / downside if downside else None,
            "max_drawdown": float((value / np.maximum.accumulate(value) - 1).min()),
            "exposure": float(self.long[1:].mean()),
            "fees": self.fees,
            "trades": self.trades,
            "round_trips": self.round_trips,
        }
