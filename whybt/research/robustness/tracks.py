"""What a strategy held and earned, candle by candle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.engine.config import Overrides, load_config
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.ledger.records import Fill
from whybt.market.candles import Candles
from whybt.market.costs import Costs
from whybt.market.times import Period, iso
from whybt.research.account import Account
from whybt.research.calendar import Calendar
from whybt.research.fills import fills_of
from whybt.research.walks import Walk

# What an exchange's lot steps can cost an account of ordinary size, over years.
_CLOSE = 0.01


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

    @cached_property
    def all_in(self) -> bool:
        """Whether `scored` can stand in for `traded`: no stop, guard or sizing, and no order limit that tells."""
        config = self.plan.config
        if any(
            each.model_dump(exclude_defaults=True) for each in (config.stops, config.guards, config.sizing)
        ):
            return False
        return np.allclose(
            self.scored(self.filter_open).account.value, self.traded.account.value, rtol=_CLOSE, atol=0
        )

    @cached_property
    def traded(self) -> Track:
        """Through backtrader, as in a backtest."""
        config, candles = self.plan.config, self.candles
        signals = self._scores, self.filter_open, self.walk.volatility[self._skipped :]
        fills = fills_of(config, self.plan.thresholds, replace(self.history, candles=candles), *signals)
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


def together(tracks: Sequence[Track]) -> Account:
    return Account.together([each.account for each in tracks])


def monthly_returns(candidates: Sequence[Sequence[Track]]) -> Floats:
    """A column for each candidate, which has a track for each symbol."""
    accounts = list(map(together, candidates))
    return np.column_stack(list(map(Calendar.of(accounts[0], "M").returns, accounts)))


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
