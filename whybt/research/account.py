"""The account's value through time and its statistics, beside buy-and-hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Fill, Order, Restatement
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
    def after(cls, candles: Candles, cash: float, changes: Sequence[Fill | Restatement]) -> "Account":
        """The value is the trading's: less fees paid in other assets, and without a venue's write-offs."""
        steps, fees, sides = [(0, cash, 0.0, False, 0.0)], 0.0, []
        for change in changes:
            _, _, _, long, outside = steps[-1]
            if isinstance(change, Fill):
                time, long = change.filled_at, change.fee_currency == change.symbol.split("/")[0]
                outside += float(change.other_fees)
                fees += float(change.fee) * (float(change.price) if long else 1) + float(change.other_fees)
                sides.append(long)
            else:
                time, long = change.at, long and change.position_after > 0
                outside -= float(change.written_off)
            steps.append((time, float(change.cash_after), float(change.position_after), long, outside))
        times, balance, position, longs, outside_fees = map(np.array, zip(*steps, strict=True))
        latest = np.maximum.accumulate(times).searchsorted(candles.close_time) - 1
        value = balance[latest] + position[latest] * candles.close - outside_fees[latest]
        return cls(candles, value, longs[latest], fees, len(sides), sides.count(False))

    @classmethod
    def buy_and_hold(cls, candles: Candles, symbol: str, settings: AccountSettings) -> "Account":
        """All in at the first open that the strategy could trade, at its costs but without order limits."""
        wallet = Wallet(symbol, settings.model_copy(update={"lot_step": 0.0, "min_order": 0.0}))
        order = Order(wallet.symbol, 1, int(candles.time[1]), "buy", None, None)
        purchase = wallet.quote("buy", float(candles.open[1]))
        fills = [wallet.fill(order, order.decided_at, purchase)] if purchase else []
        return cls.after(candles, wallet.account.cash, fills)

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
