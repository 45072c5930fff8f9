"""What a strategy held and earned, candle by candle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.brokers.wallet import Wallet
from whybt.engine.config import Overrides, load_config
from whybt.engine.history import History
from whybt.engine.plan import Plan, policy_of, signals_of
from whybt.engine.replay import trade
from whybt.ledger.records import Fill, Record
from whybt.market.candles import Candles
from whybt.market.costs import Costs
from whybt.market.times import Period, iso
from whybt.research.account import Account
from whybt.research.walks import Walk
from whybt.strategies.policy import Signal


@dataclass(frozen=True, eq=False)
class Track:
    """`candles` start with the first deciding one. `exposure` is the share invested at each later one's open."""

    candles: Candles
    account: Account
    exposure: Floats
    fills: Sequence[Fill] = ()

    @property
    def returns(self) -> Floats:
        return self.account.value[1:] / self.account.value[:-1] - 1

    @property
    def gross_returns(self) -> Floats:
        return _gross_growth(self.candles, self.exposure) - 1

    @property
    def market_returns(self) -> Floats:
        return self.candles.close[1:] / self.candles.close[:-1] - 1


@dataclass(frozen=True, eq=False)
class Subject:
    """One symbol's strategy with its fitted models. It trades from a flat start at `start`."""

    plan: Plan
    history: History
    walk: Walk
    start: int

    @cached_property
    def candles(self) -> Candles:
        return self.walk.candles[self.walk.rows.start + self._skipped :]

    @cached_property
    def filter_open(self) -> Bools:
        return self.walk.filter_open(self.plan)[self._skipped :]

    @cached_property
    def holding(self) -> Account:
        return Account.buy_and_hold(self.candles, self.history.symbol, self.plan.config.account)

    @property
    def all_in(self) -> bool:
        """Whether the strategy has no stop, guard or sizing."""
        config = self.plan.config
        return not any(
            each.model_dump(exclude_defaults=True) for each in (config.stops, config.guards, config.sizing)
        )

    def traded(self) -> Track:
        """Through backtrader, as in a backtest."""
        config, candles, records = self.plan.config, self.candles, list[Record]()
        columns = self._scores.tolist(), self.filter_open.tolist(), self._volatilities()
        signals = dict(zip(candles.close_time.tolist(), map(Signal, repeat(1), *columns), strict=False))
        wallet = Wallet(self.history.symbol, config.account, self.history.rules)
        trade(candles, wallet, policy_of(config, self.plan.thresholds), signals.get, records.append)
        fills = [each for each in records if isinstance(each, Fill)]
        latest = np.searchsorted([each.filled_at for each in fills], candles.time[1:], side="right")
        cash = np.array([config.account.cash, *(float(each.cash_after) for each in fills)])[latest]
        held = np.array([0.0, *(float(each.position_after) for each in fills)])[latest] * candles.open[1:]
        return Track(candles, Account.after(candles, config.account.cash, fills), held / (cash + held), fills)

    def scored(self, filter_open: Bools) -> Track:
        """As arrays: all in or all out, with no stop, guard or order limit. Far quicker than `traded`."""
        candles, settings = self.candles, self.plan.config.account
        scores = np.where(filter_open, self._scores, -np.inf)[: len(candles) - 1]
        held = self.plan.thresholds.held(scores).astype(float)
        changes, costs = np.diff(held, prepend=0).astype(int), Costs(settings.fee, settings.slippage)
        kept = np.array([1.0, costs.fill_price("buy", 1.0) ** -1, costs.fill_price("sell", 1.0)])[changes]
        kept -= costs.fee * kept * (changes != 0)
        value = settings.cash * np.append(1.0, (_gross_growth(candles, held) * kept).cumprod())
        trades, round_trips = int(np.count_nonzero(changes)), int((changes < 0).sum())
        account = Account(candles.close_time, value, np.append(0.0, held), np.nan, trades, round_trips)
        return Track(candles, account, held)

    @cached_property
    def _skipped(self) -> int:
        walk = self.walk
        return int(walk.candles.decided_in(Period(self.start, walk.trading.end)).start - walk.rows.start)

    @property
    def _scores(self) -> Floats:
        return self.walk.scores[self._skipped :]

    def _volatilities(self) -> list[float | None]:
        walk = self.walk
        if not self.plan.panel.volatility:
            return [None] * len(self._scores)
        spans = [walk.candles.decided_in(fit.period.overlap(walk.trading)) for fit in walk.fits]
        return [
            signal.volatility
            for fit, rows in zip(walk.fits, spans, strict=True)
            for signal in signals_of(self.plan.config, walk.table, rows, 1, fit.models)
        ][self._skipped :]


def with_settings(plan: Plan, overrides: Overrides) -> Plan:
    """For settings that leave the providers as they are."""
    return replace(plan, config=load_config(plan.config, overrides))


def pinned(plan: Plan, trading: Period) -> Plan:
    return with_settings(plan, {"data.start": iso(trading.start), "data.end": iso(trading.end - 1)})


def _gross_growth(candles: Candles, exposure: Floats) -> Floats:
    """From each close to the next, before costs. Up to the open, the last candle's position is still held."""
    within = candles.close[1:] / candles.open[1:]
    growth = 1 + exposure * (within - 1)
    overnight = np.append(0.0, (exposure * within / growth)[:-1])
    return np.asarray((1 + overnight * (candles.open[1:] / candles.close[:-1] - 1)) * growth)
