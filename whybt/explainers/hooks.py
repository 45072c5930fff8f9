"""Runs the explainers, the built-in ones and a user's own, on a decision."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.explainers.attributions import explain_shap
from whybt.explainers.counterfactuals.answers import Answer, Limits, rescore, reversals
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

_AT_ONCE = 128


@dataclass(frozen=True)
class Reversal:
    """The explainer of forecasters alone. It is quickest on many decisions at once."""

    limits: Limits

    def __call__(self, moment: Moment) -> Answer:
        return reversals([moment], self.limits)[0]


class ExplainSettings(Settings):
    """How trades are explained."""

    search_range: float = Field(default=0.2, ge=0.001, le=0.9)
    """How far from the actual close the what-if band is searched, as a fraction of it. No price of
    a counterfactual moves further."""

    distance: Literal["l2", "l1"] = "l2"
    """A forecaster's nearest history has many small changes by l2, and a few large ones by l1."""

    def explainers(
        self, own: Mapping[str, Explainer] | None = None, *, guarded: bool = False
    ) -> dict[str, Explainer]:
        built_in: dict[str, Explainer] = {
            "shap": explain_shap,
            "what_if": partial(explain_what_if, search_range=self.search_range, guarded=guarded),
            "edges": explain_edges,
            "counterfactual": Reversal(Limits(self.search_range, self.distance)),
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
    """A decision to explain. If its stored `counterfactual` is given, that is scored again, with no search."""

    decided_at: int
    reason: str
    level: float | None = None
    counterfactual: Mapping[str, Any] | None = None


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
        outcomes = []
        for some in batched(cases, _AT_ONCE, strict=False):
            moments = list(self.moments(table, models, window, some))
            outcomes += [
                [_attempt(name, explainer, moment) for name, explainer in explainers.items()]
                for moment, explainers in zip(moments, self._explainers_of(moments, some), strict=True)
            ]
        return outcomes

    def moments(
        self, table: FeatureTable, models: Models, window: Period, cases: Sequence[Case]
    ) -> Iterator[Moment]:
        model, described = models.signal, table.features.described
        background = cache(partial(table.background, model.layout, window))
        thresholds, gate = self._rule.thresholds(model.unit), models.gate(self._filter)
        shared = model, background, described, thresholds, models.edges, gate
        for case in cases:
            known = table.candles.known_at(case.decided_at)
            [actual] = table.inputs(model.layout, slice(len(known) - 1, len(known)))
            peek = partial(self._peek, known[:-1], model.layout, actual)
            yield Moment(known, actual, peek, *shared, case.reason, case.level)

    def _explainers_of(self, moments: list[Moment], cases: Sequence[Case]) -> list[Mapping[str, Explainer]]:
        """For each moment. A forecaster's counterfactuals are searched here, as one batch."""
        others = {name: each for name, each in self._explainers.items() if name != "counterfactual"}
        reversal = self._explainers.get("counterfactual")
        if not isinstance(reversal, Reversal) or moments[0].model.unit != "return":
            return [others] * len(moments)
        own: list[Explainer] = [
            partial(rescore, stored=case.counterfactual, limits=reversal.limits)
            if case.counterfactual
            else reversal
            for case in cases
        ]
        searched = [index for index, each in enumerate(own) if each is reversal]
        # If the batch fails, each decision tries alone, and records its own error.
        with suppress(Exception):
            found = reversals([moments[index] for index in searched], reversal.limits) if searched else []
            for index, answer in zip(searched, found, strict=True):
                own[index] = partial(_given, answer)
        return [others | {"counterfactual": each} for each in own]

    def _peek(self, history: Candles, layout: Layout, actual: Floats, alternatives: Candles) -> Floats:
        rows = self._stream.peek(history, alternatives, layout.features)
        if not layout.lookback:
            return rows
        windows = np.repeat(actual[None], len(rows), axis=0)
        windows[:, -1] = rows
        return windows


def _given(answer: Answer, moment: Moment) -> Answer:
    return answer


def _attempt(name: str, explainer: Explainer, moment: Moment) -> Outcome:
    try:
        return Outcome(name, compact_json(dict(explainer(moment))), None)
    except Exception as error:  # An explainer must never stop trading, whatever it raises.
        return Outcome(name, None, f"{type(error).__name__}: {repr(str(error))[1:-1]}")
