"""A study's findings as JSON values, with the paper's figures beside them if the data is the paper's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

from whybt.market.settings import UNNAMED
from whybt.market.times import month_name, timeframe_name
from whybt.research.monthly import Month
from whybt.research.open_filter import claims
from whybt.research.open_filter.study import Choice, Linear, Lstm, Study
from whybt.research.open_filter.tables import (
    Row,
    beside,
    chosen_edge,
    edge_row,
    filtered,
    holding,
    window_row,
)
from whybt.research.open_filter.trials import LinearTrials, fits_a_month
from whybt.signals.settings import NotearsSettings

Key = TypeVar("Key")

_BEST_MONTHS = len(claims.BEST_RETURNS)
# The paper gives percentages to two decimals.
_ROUNDING = 0.00005


@dataclass(frozen=True, eq=False)
class Findings:
    study: Study
    linear: Linear

    def results(self, lstm: Lstm | None) -> dict[str, Any]:
        study, history, (explored, choice, tested) = self.study, self.study.history, self.linear
        settings, periods = (
            cast(NotearsSettings, study.config.model),
            {"explored": explored, "tested": tested},
        )
        months = [
            {"period": period, "window": window} | {key: each[key] for key in each if key != "fit"}
            for period, by_window in periods.items()
            for window, trials in by_window.items()
            for each in trials.months
        ]
        described = explored[claims.WINDOW].walk.table.features.described
        return {
            **{name: getattr(history, name) for name in ("symbol", "source", "synthetic")},
            "timeframe": timeframe_name(history.candles.timeframe),
            "notes": list(history.notes),
            "papers_data": self._is_papers_data,
            **self._spans,
            "windows_left_out": [each for each in study.size.windows if each not in explored],
            "model": settings.model_dump(mode="json"),
            "edge_threshold": study.config.filter.edge_threshold,
            "fits": len(months) * fits_a_month(settings),
            "features": [
                {"feature": name, "group": described[name].group, "description": described[name].description}
                for name in study.features
            ],
            "papers_choice": study.papers_choice._asdict(),
            "choice": choice._asdict() | {"lookback": lstm.lookback if lstm else None},
            "windows": [
                self._beside({"window": window} | window_row(each.months), claims.WINDOWS, window)
                for window, each in explored.items()
            ],
            "edges": [row for window in self._shown for row in self._edges(window)],
            "lookbacks": [
                {"lookback": lookback} | filtered(each)
                for lookback, each in (lstm.explored if lstm else {}).items()
            ],
            "exploring": list(self._strategies(explored, lstm, claims.EXPLORING)),
            "testing": list(self._strategies(tested, lstm, claims.TESTING)),
            "tested_windows": [
                {"window": window, "edge": edge} | filtered(each.months, edge)
                for edge in (None, study.papers_choice.edge)
                for window, each in tested.items()
            ],
            "tested_edges": [
                {"window": window} | edge_row(tested[window].months, edge)
                for window in self._shown
                for edge in study.features
            ],
            "graphs": self._graphs,
            "months": months,
            "lstm_months": [
                {"period": period, "lookback": lookback} | month
                for period in (periods if lstm else ())
                for lookback, each in getattr(lstm, period).items()
                for month in each
            ],
        }

    @cached_property
    def _spans(self) -> dict[str, list[str]]:
        periods = {name: getattr(self.study.calendar, name) for name in ("explored", "tested")}
        return {name: [month_name(each.start), month_name(each.end - 1)] for name, each in periods.items()}

    @cached_property
    def _is_papers_data(self) -> bool:
        """A file may be misnamed, or not name its coin at all. So holding must earn what it did in the paper."""
        history = self.study.history
        symbol = claims.SYMBOL if history.symbol == UNNAMED else history.symbol
        ours = symbol, timeframe_name(history.candles.timeframe), *map(tuple, self._spans.values())
        held: float = holding(self.linear.tested[claims.WINDOW].months)["mean_return"]
        return (
            ours == (claims.SYMBOL, claims.TIMEFRAME, claims.EXPLORED, claims.TESTED)
            and abs(held - claims.HOLDING) <= _ROUNDING
            and not history.synthetic
        )

    @cached_property
    def _shown(self) -> list[int]:
        """The windows whose edges and graphs are shown: the paper's, then the chosen one."""
        return list(dict.fromkeys((claims.WINDOW, self.linear.choice.window)))

    def _beside(self, row: Row, claimed: Mapping[Key, claims.Figures], key: Key | None) -> Row:
        return beside(row, claimed.get(key) if self._is_papers_data and key is not None else None)

    def _edges(self, window: int) -> Iterator[Row]:
        months, features = self.linear.explored[window].months, self.study.features
        chosen, qualifying = chosen_edge(months, features)
        for edge, qualifies in zip(features, qualifying, strict=True):
            row = (
                {"window": window}
                | edge_row(months, edge)
                | {"qualifies": qualifies, "chosen": edge == chosen}
            )
            yield self._beside(row, claims.EDGES, edge if window == claims.WINDOW else None)

    def _strategies(
        self, trials: Mapping[int, LinearTrials], lstm: Lstm | None, claimed: Mapping[str, claims.Figures]
    ) -> Iterator[Row]:
        """The paper's strategies, each followed by what its criteria choose here if that differs."""
        choice, blank = self.linear.choice, dict.fromkeys(("window", "edge", "lookback"))
        papers = {Choice(claims.WINDOW, None): "unfiltered", self.study.papers_choice: "filtered"}
        for each in dict.fromkeys((*papers, Choice(choice.window, None), choice)):
            row = (
                {"model": "NLBPM"} | blank | each._asdict() | filtered(trials[each.window].months, each.edge)
            )
            yield self._beside(row, claimed, papers.get(each))
        if lstm:
            by_lookback = lstm.tested if trials is self.linear.tested else lstm.explored
            for lookback in dict.fromkeys((claims.LOOKBACK, lstm.lookback)):
                row = {"model": "LSTM"} | blank | {"window": claims.WINDOW, "lookback": lookback}
                row |= filtered(by_lookback[lookback])
                yield self._beside(row, claimed, "lstm" if lookback == claims.LOOKBACK else None)
        row = {"model": "Buy-and-hold"} | blank | holding(trials[claims.WINDOW].months)
        yield self._beside(row, claimed, "holding")

    @cached_property
    def _graphs(self) -> list[Row]:
        graphs = []
        for window in self._shown:
            explored, tested = self.linear.explored[window], self.linear.tested[window]
            best = sorted(explored.months, key=lambda month: -month["return"])[:_BEST_MONTHS]
            claimed = self._is_papers_data and window == claims.WINDOW
            graphs += [
                beside(_graph("explored", window, explored, month), {"return": papers} if claimed else None)
                for month, papers in zip(best, claims.BEST_RETURNS, strict=False)
            ]
            graphs += [_graph("tested", window, tested, month) for month in tested.months]
        return graphs


def _graph(period: str, window: int, trials: LinearTrials, month: Month) -> Row:
    own = {key: month[key] for key in ("month", "return", "buy_and_hold", "alpha", "edges")}
    return {"period": period, "window": window} | own | {"among_features": trials.among_features(month)}
