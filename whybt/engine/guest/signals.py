"""A provider's signal on each bar of a user's feed, in bulk or a bar at a time, with equal results."""

from whybt.engine.guest.bars import BARS_FOR_TIMEFRAME, Bars
from whybt.engine.plan import Plan
from whybt.engine.replay import fit_all
from whybt.engine.stepwise import StepwiseSignals
from whybt.errors import InputError
from whybt.market.joining import Follower, joined
from whybt.market.times import Period, readable
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit
from whybt.strategies.policy import Signal

_NEVER = 2**62


class FeedSignals:
    """`signals` has an entry for each bar, which is None while there is no model. Model N is `fits[N - 1]`."""

    def __init__(self, plan: Plan, bars: Bars) -> None:
        for section in ("sizing", "stops", "guards", "symbols"):
            if getattr(plan.config, section) != getattr(type(plan.config)(), section):
                raise InputError(
                    f"[{section}] is for whybt's own strategy, and would do nothing in yours. Remove it."
                )
        self.plan, self.bars, data = plan, bars, plan.config.data
        self.fits: list[Fit] = []
        self.signals: list[Signal | None] = []
        self._stepwise: StepwiseSignals | None = None
        self._wanted = data.wanted(Period(-_NEVER, _NEVER))
        self._start, self._follower = self._wanted.start, Follower(data)

    def all_at_once(self) -> None:
        self.bars.take_preloaded()
        walk = self.plan.walk_forward(self._table())
        times = walk.candles.close_time.tolist()
        self._start = max(self._start, walk.earliest_start(), times[min(BARS_FOR_TIMEFRAME, len(times)) - 1])
        trading = Period(self._start, min(self._wanted.end, times[-1] + 1))
        if trading.start < trading.end:
            self.fits, found = fit_all(self.plan, walk, trading)
            self.signals = list(map(found.get, times))
        self.check_any()

    def follow(self) -> bool:
        """Whether the feed has a new bar."""
        if is_new := self.bars.follow():
            self.signals.append(self._next() if len(self.bars) >= BARS_FOR_TIMEFRAME else None)
        return is_new

    def check_any(self) -> None:
        if not self.fits:
            when = f"could decide at {readable(self._start)}" if self._start > -_NEVER else "needs more bars"
            raise InputError(
                f"The feed gave no signal: after the indicators' warm-up and the training and validation spans, "
                f"the first model {when}. Use a feed that begins earlier, or shorten walk_forward.train."
            )

    def _next(self) -> Signal | None:
        candle = self.bars.candles(last=2)[1:]
        if not self._start <= candle.last_close_time < self._wanted.end:
            return None
        if self._stepwise:
            self._stepwise.extend(self._follower.join(candle, self._stepwise.table.candles)[0])
        else:
            table = self._table()
            # More candles can only move this later, so it is worked out again when it comes.
            self._start = max(self._start, self.plan.walk_forward(table).earliest_start())
            if candle.last_close_time < self._start:
                return None
            self._stepwise = StepwiseSignals(self.plan, table, lambda current: self.fits.append(current.fit))
        return self._stepwise.signal()

    def _table(self) -> FeatureTable:
        return self.plan.table(joined(self.bars.candles(), self.plan.config.data, must_overlap=False)[0])
