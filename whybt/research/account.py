"""The account's value through time and its statistics, beside buy-and-hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Fill, Order, Restatement
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings
from whybt.market.times import DAY, YEAR

# A yearly rate from a few days says nothing, and can overflow.
_SHORTEST_FOR_CAGR = 28 * DAY


@dataclass(frozen=True)
class Account:
    """Value, and whether a position is held, at each close from the first decision's on."""

    times: Ints
    value: Floats
    long: Floats
    fees: float
    trades: int
    round_trips: int

    @classmethod
    def after(
        cls, candles: Candles, cash: float, changes: Sequence[Fill | Restatement], *, any_orders: bool = False
    ) -> Account:
        """The value is the trading's: less fees paid in other assets, and without a venue's write-offs."""
        steps, fees, trades, round_trips = [(0, cash, 0.0, False, 0.0)], 0.0, 0, 0
        for change in changes:
            _, _, held, was_long, outside = steps[-1]
            if isinstance(change, Fill):
                # whybt's own sales are of everything, and what they leave is dust.
                time = change.filled_at
                long = bool(change.position_after) if any_orders else change.side == "buy"
                in_base = change.fee_currency == change.symbol.split("/")[0]
                outside += float(change.other_fees)
                fees += float(change.fee) * (float(change.price) if in_base else 1) + float(change.other_fees)
                ended = not long or held * float(change.position_after) < 0
                trades, round_trips = trades + 1, round_trips + ended
            else:
                time, long = change.at, was_long and change.position_after > 0
                outside -= float(change.written_off)
            steps.append((time, float(change.cash_after), float(change.position_after), long, outside))
        times, balance, position, longs, outside_fees = map(np.array, zip(*steps, strict=True))
        latest = np.maximum.accumulate(times).searchsorted(candles.close_time) - 1
        value = balance[latest] + position[latest] * candles.close - outside_fees[latest]
        return cls(candles.close_time, value, longs[latest] * 1.0, fees, trades, round_trips)

    @classmethod
    def buy_and_hold(cls, candles: Candles, symbol: str, settings: AccountSettings) -> Account:
        """All in at the first open that the strategy could trade, at its costs but without order limits."""
        wallet = Wallet(symbol, settings.model_copy(update={"lot_step": 0.0, "min_order": 0.0}))
        order = Order(wallet.symbol, 1, int(candles.time[1]), "buy", None, None)
        purchase = wallet.quote("buy", float(candles.open[1]))
        fills = [wallet.fill(order, order.decided_at, purchase)] if purchase else []
        return cls.after(candles, wallet.account.cash, fills)

    @classmethod
    def together(cls, accounts: Sequence[Account]) -> Account:
        """Their sum. Where one has no candle, its last value stands. Exposure is weighted by budget."""
        times = np.unique(np.concatenate([each.times for each in accounts]))
        rows = [(each, np.maximum(each.times.searchsorted(times, side="right") - 1, 0)) for each in accounts]
        value = np.sum([each.value[latest] for each, latest in rows], axis=0)
        long = np.sum([each.long[latest] * each.value[0] for each, latest in rows], axis=0) / value[0]
        counts = (sum(getattr(each, name) for each in accounts) for name in ("fees", "trades", "round_trips"))
        return cls(times, value, long, *counts)

    def statistics(self) -> dict[str, float | None]:
        """Ratios are annualised from candle returns, with no risk-free rate. Undefined ones are None."""
        value, span = self.value, int(self.times[-1] - self.times[0])
        growth, returns = float(value[-1] / value[0]), value[1:] / value[:-1] - 1
        reward = float(returns.mean() * np.sqrt(len(returns) * YEAR / span))
        deviation = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
        downside = float(np.sqrt(np.mean(np.minimum(returns, 0) ** 2)))
        return {
            "final_value": float(value[-1]),
            "return": growth - 1,
            "cagr": growth ** (YEAR / span) - 1 if span >= _SHORTEST_FOR_CAGR and growth > 0 else None,
            "sharpe": reward / deviation if deviation else None,
            "sortino": reward / downside if downside else None,
            "max_drawdown": float((value / np.maximum.accumulate(value) - 1).min()),
            "exposure": float(self.long[1:].mean()),
            "fees": self.fees,
            "trades": self.trades,
            "round_trips": self.round_trips,
        }
