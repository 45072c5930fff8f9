"""Runs the explainers, the built-in ones and a user's own, on a decision."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from pydantic import Field

from whybt.errors import InputError
from whybt.explainers.attributions import explain_shap
from whybt.explainers.edges import explain_edges
from whybt.explainers.moment import Explainer, Moment
from whybt.explainers.what_if import explain_what_if
from whybt.jsontext import compact_json
from whybt.market.candles import Candles
from whybt.settings import Settings
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.provider import Model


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


class Hooks:
    """Explains decisions in order of time, carrying the indicators' state from each to the next."""

    def __init__(
        self, explainers: Mapping[str, Explainer], features: FeatureSet, causal_filter: CausalFilter
    ) -> None:
        self._explainers, self._features, self._filter = explainers, features, causal_filter
        self._stream: FeatureStream | None = None
        self._streamed = 0

    def explain(self, known: Candles, model: Model, reason: str, level: float | None = None) -> list[Outcome]:
        """Explain the decision on the last of the `known` candles."""
        stream = self._stream_after(known[:-1])
        row = stream.peek(known[-1:].columns)[0]
        row.flags.writeable = False
        moment = Moment(known, self._features.names, row, stream.peek, model, self._filter, reason, level)
        return [_attempt(name, explainer, moment) for name, explainer in self._explainers.items()]

    def _stream_after(self, history: Candles) -> FeatureStream:
        if self._stream is None or len(history) < self._streamed:
            self._stream = FeatureStream(self._features, history)
        else:
            self._stream.skip(history[self._streamed :])
        self._streamed = len(history)
        return self._stream


def _attempt(name: str, explainer: Explainer, moment: Moment) -> Outcome:
    try:
        return Outcome(name, compact_json(dict(explainer(moment))), None)
    except Exception as error:  # An explainer must never stop trading, whatever it raises.
        return Outcome(name, None, f"{type(error).__name__}: {repr(str(error))[1:-1]}")
