"""Runs the explainers, the built-in ones and a user's own, on a decision."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.explainers.attributions import explain_shap
from whybt.explainers.edges import explain_edges
from whybt.explainers.moment import Explainer, Moment
from whybt.explainers.what_if import explain_what_if
from whybt.jsontext import compact_json
from whybt.market.candles import Candles
from whybt.market.times import Period
from whybt.settings import Settings
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.panel import Models
from whybt.signals.table import FeatureTable, Layout
from whybt.signals.thresholds import RuleSettings


class ExplainSettings(Settings):
    """How trades are explained."""

    search_range: float = Field(default=0.2, ge=0.001, le=0.9)
    """How far from the actual close the what-if band is searched, as a fraction of it."""

    def explainers(
        self, own: Mapping[str, Explainer] | None = None, *, guarded: bool = False
    ) -> dict[str, Explainer]:
        built_in: dict[str, Explainer] = {
            "shap": explain_shap,
            "what_if": partial(explain_what_if, search_range=self.search_range, guarded=guarded),
            "edges": explain_edges,
        }
        if taken := built_in.keys() & (own or {}):
            raise InputError(f"{min(taken)!r} is a built-in explainer. Give yours another name.")
        return built_in | dict(own or {})


class Outcome(NamedTuple):
    """One explainer's answer as JSON text, or why it failed."""

    name: str
    content: str | None
    error: str | None


class Case(NamedTuple):
    """A decision to explain."""

    decided_at: int
    reason: str
    level: float | None = None


class Hooks:
    """Explains decisions. In order of time is fastest, as the indicators' state carries from each to the next."""

    def __init__(
        self,
        explainers: Mapping[str, Explainer],
        features: FeatureSet,
        causal_filter: CausalFilter,
        rule: RuleSettings,
    ) -> None:
        self._explainers, self._filter, self._rule = explainers, causal_filter, rule
        self._stream = FeatureStream(features)

    def explain(
        self, table: FeatureTable, models: Models, window: Period, cases: Sequence[Case]
    ) -> list[list[Outcome]]:
        """The outcomes for each of the decisions of `models`, which were trained on `window`."""
        return [
            [_attempt(name, explainer, moment) for name, explainer in self._explainers.items()]
            for moment in self.moments(table, models, window, cases)
        ]

    def moments(
        self, table: FeatureTable, models: Models, window: Period, cases: Sequence[Case]
    ) -> Iterator[Moment]:
        model, described = models.signal, table.features.described
        background = cache(partial(table.background, model.layout, window))
        shared = model, background, described, self._rule.thresholds(model.unit), models.edges, self._filter
        for case in cases:
            known = table.candles.known_at(case.decided_at)
            [actual] = table.inputs(model.layout, slice(len(known) - 1, len(known)))
            peek = partial(self._peek, known[:-1], model.layout, actual)
            yield Moment(known, actual, peek, *shared, case.reason, case.level)

    def _peek(self, history: Candles, layout: Layout, actual: Floats, alternatives: Candles) -> Floats:
        rows = self._stream.peek(history, alternatives, layout.features)
        if not layout.lookback:
            return rows
        windows = np.repeat(actual[None], len(rows), axis=0)
        windows[:, -1] = rows
        return windows


def _attempt(name: str, explainer: Explainer, moment: Moment) -> Outcome:
    try:
        return Outcome(name, compact_json(dict(explainer(moment))), None)
    except Exception as error:  # An explainer must never stop trading, whatever it raises.
        return Outcome(name, None, f"{type(error).__name__}: {repr(str(error))[1:-1]}")
