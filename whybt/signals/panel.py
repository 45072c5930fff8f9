"""The providers of one strategy, which are fitted together: the signal, the filter's graph, the volatility."""

from dataclasses import dataclass
from functools import cached_property

from whybt.signals.features import FeatureSet
from whybt.signals.fitted import Fitted
from whybt.signals.provider import Provider, listed
from whybt.signals.stored import State, restore
from whybt.signals.training import Training

_ROLES = ("signal", "graph", "volatility")


@dataclass(frozen=True)
class Models:
    signal: Fitted
    graph: Fitted | None = None
    volatility: Fitted | None = None

    @property
    def causal(self) -> Fitted:
        return self.graph or self.signal

    @cached_property
    def edges(self) -> dict[str, float]:
        return self.causal.model.edges() or {}

    def state(self) -> State:
        return {role: fitted.state() for role in _ROLES if (fitted := getattr(self, role))}

    @classmethod
    def from_state(cls, state: State, panel: "Panel | None" = None) -> "Models":
        """Without the `panel`, a model that is a user's own code raises `NeedsCodeError`."""
        restorers = {role: getattr(panel, role).restore if panel else restore for role in state}
        return cls(**{role: Fitted.from_state(state[role], restorers[role]) for role in state})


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

    def fit(self, training: Training) -> Models:
        return Models(**{role: training.fit(each) for role in _ROLES if (each := getattr(self, role))})
