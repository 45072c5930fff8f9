"""The paper's study: choose on the exploratory months, and only then trade the test months."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from whybt.engine.config import Config
from whybt.engine.history import History, Progress
from whybt.engine.plan import Plan
from whybt.market.times import Period
from whybt.research.monthly import Month
from whybt.research.open_filter import claims
from whybt.research.open_filter.calendar import Calendar, calendar_of
from whybt.research.open_filter.tables import best_of, chosen_edge
from whybt.research.open_filter.trials import LinearTrials, linear_trials, lstm_months, with_window
from whybt.signals.edge_names import meant_by


@dataclass(frozen=True)
class Size:
    """`explored` and `tested` are numbers of months. `linear` has overrides, and `lstm` that model's settings."""

    windows: tuple[int, ...] = tuple(claims.WINDOWS)
    explored: int = 48
    tested: int = 12
    lookbacks: tuple[int, ...] = (6, 18, 30, 42)
    linear: Mapping[str, Any] = field(default_factory=dict)
    lstm: Mapping[str, Any] = field(default_factory=dict)


FULL = Size()
QUICK = Size((12, 15), 4, 2, (6, 18), {"model.trials": 5}, {"epochs": 1, "units": 4, "batch_size": 512})


class Choice(NamedTuple):
    """A training window in months, and the edge of its filter. None is no filter."""

    window: int
    edge: str | None


class Linear(NamedTuple):
    explored: dict[int, LinearTrials]
    choice: Choice
    tested: dict[int, LinearTrials]


class Lstm(NamedTuple):
    """Months by lookback. Only the chosen lookback and the paper's are tested."""

    explored: dict[int, list[Month]]
    lookback: int
    tested: dict[int, list[Month]]


@dataclass(frozen=True, eq=False)
class Study:
    config: Config
    history: History
    size: Size = FULL

    @cached_property
    def features(self) -> Sequence[str]:
        return Plan.of(self.config).panel.signal.layout.features

    @cached_property
    def papers_choice(self) -> Choice:
        """Among stationary features, the paper's edge is its counterpart's."""
        return Choice(claims.WINDOW, meant_by(claims.EDGE, self.features)[0])

    @cached_property
    def calendar(self) -> Calendar:
        size, candles = self.size, self.history.candles
        table, earliest = Plan.of(self.config).table(candles), {}
        # The LSTM trades the same months on the paper's window, and its first input lies further back.
        for_lstm = replace(table, warm_up=table.warm_up + max(size.lookbacks) - 1)
        for window in size.windows:
            plan = Plan.of(with_window(self.config, window))
            earliest[window] = plan.walk_forward(
                for_lstm if window == claims.WINDOW else table
            ).earliest_start()
        return calendar_of(candles, earliest, size.explored, size.tested, self.config.data.end)

    def linear(self, progress: Progress) -> Linear:
        trade = partial(linear_trials, self.config, self.history, self.calendar.windows)
        explored = trade(self.calendar.explored, partial(progress, "Exploring"))
        window = best_of({window: each.months for window, each in explored.items()})
        choice = Choice(window, chosen_edge(explored[window].months, self.features)[0])
        return Linear(explored, choice, trade(self.calendar.tested, partial(progress, "Testing")))

    def lstm(self, progress: Progress) -> Lstm:
        def trade(lookbacks: Sequence[int], period: Period, stage: str) -> dict[int, list[Month]]:
            return {
                each: lstm_months(
                    self.config,
                    self.history,
                    {**self.size.lstm, "lookbacks": [each]},
                    period,
                    partial(progress, f"{stage} the LSTM on {each} candles"),
                )
                for each in lookbacks
            }

        explored = trade(self.size.lookbacks, self.calendar.explored, "Exploring")
        lookback = best_of(explored)
        return Lstm(
            explored, lookback, trade(sorted({lookback, claims.LOOKBACK}), self.calendar.tested, "Testing")
        )
