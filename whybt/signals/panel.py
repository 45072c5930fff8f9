"""The providers of one strategy, which are fitted together: the signal, the filter's graph, the volatility."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from whybt.signals.causal_filter import CausalFilter
from whybt.signals.features import FeatureSet
from whybt.signals.fitted import Fitted
from whybt.signals.gate import STABILITY, Gate
from whybt.signals.provider import Provider, listed
from whybt.signals.stability import Bootstrap
from whybt.signals.stored import State, restore
from whybt.signals.training import Training

_ROLES = ("signal", "graph", "volatility")
FILTER = "filter"


@dataclass(frozen=True)
class Models:
    """`facts` are what the filter knows beyond the weights: their stability, and the choice of an edge."""

    signal: Fitted
    graph: Fitted | None = None
    volatility: Fitted | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def causal(self) -> Fitted:
        return self.graph or self.signal

    @cached_property
    def edges(self) -> dict[str, float]:
        return self.causal.model.edges() or {}

    def gate(self, settings: CausalFilter) -> Gate:
        return Gate(settings, self.edges, self.facts)

    def state(self) -> State:
        roles = {role: fitted.state() for role in _ROLES if (fitted := getattr(self, role))}
        return roles | ({FILTER: self.facts} if self.facts else {})

    @classmethod
    def from_state(cls, state: State, panel: Panel | None = None) -> Models:
        """Without the `panel`, a model that is a user's own code raises `NeedsCodeError`."""
        restorers = {
            role: getattr(panel, role).restore if panel else restore for role in state.keys() - {FILTER}
        }
        roles = {role: Fitted.from_state(state[role], each) for role, each in restorers.items()}
        return cls(**roles, facts=state.get(FILTER, {}))


@dataclass(frozen=True)
class Panel:
    signal: Provider
    graph: Provider | None = None
    volatility: Provider | None = None

    @cached_property
    def providers(self) -> list[Provider]:
        return [provider for role in _ROLES if (provider := getattr(self, role))]

    @cached_property
    def features(self) -> FeatureSet:
        return FeatureSet(spec for provider in self.providers for spec in listed(provider.features))

    @property
    def delay(self) -> int:
        return max(provider.delay for provider in self.providers)

    @property
    def causal(self) -> Provider:
        return self.graph or self.signal

    def fit(self, training: Training, bootstrap: Bootstrap | None = None) -> Models:
        fitted = {role: training.fit(each) for role in _ROLES if (each := getattr(self, role))}
        causal = fitted.get("graph", fitted["signal"]).model
        facts = {STABILITY: training.stability(self.causal, causal, bootstrap)} if bootstrap else {}
        return Models(**fitted, facts=facts)
