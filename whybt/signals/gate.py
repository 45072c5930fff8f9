"""The causal filter as it stands for one model: which edge is in force, whether it is open, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from whybt.signals.causal_filter import CausalFilter

# The keys of a model's details and state.
STABILITY, CHOICE, TRIALS = "edge_stability", "edge_choice", "edge_trials"


@dataclass(frozen=True)
class Gate:
    """`weights` are the causal model's edges into the target. `facts` may hold `STABILITY` and `CHOICE`."""

    settings: CausalFilter
    weights: Mapping[str, float]
    facts: Mapping[str, Any]

    @property
    def choice(self) -> Mapping[str, Any] | None:
        return self.facts[CHOICE] if self.settings.selects else None

    @property
    def stability(self) -> Mapping[str, float]:
        """Of each edge that exists, if it was measured."""
        return self.facts[STABILITY] if self.settings.bootstrap else {}

    @property
    def existing(self) -> dict[str, float]:
        return self.settings.existing(self.weights)

    @cached_property
    def counted(self) -> dict[str, float]:
        """The edges that exist, and are stable enough."""
        least = self.settings.min_stability or 0
        return {
            name: weight for name, weight in self.existing.items() if self.stability.get(name, 1) >= least
        }

    @cached_property
    def sources(self) -> list[str]:
        """The edges that the filter asks for."""
        return sorted(self._in_force.sources(self.weights))

    @cached_property
    def is_open(self) -> bool:
        return self._in_force.is_open(dict.fromkeys(self.weights, 0.0) | self.counted)

    def level(self) -> dict[str, Any]:
        """What the filter asks of its edges, and what they have."""
        level = {
            "edge_threshold": self.settings.edge_threshold,
            "weights": {source: self.weights[source] for source in self.sources},
        }
        if not self.settings.min_stability:
            return level
        shares = {source: self.stability.get(source) for source in self.sources}
        return level | {"min_stability": self.settings.min_stability, "stability": shares}

    def describe(self) -> str:
        """The filter's state and what set it."""
        settings = self._in_force
        reason = self.choice and _reason(self.choice, "was stable" if settings.min_stability else "existed")
        if not settings.edges:
            return reason or "This run has no causal filter."
        wanted = (" and " if settings.match == "all" else " or ").join(settings.edges)
        wanted += f" above {settings.edge_threshold:g} in size" * bool(settings.edge_threshold)
        if settings.min_stability:
            wanted += f" that is kept in at least {100 * settings.min_stability:g}% of bootstrap refits"
        found = ", ".join(
            f"{name}={self.weights[name]:.3g}{kept(self.stability.get(name))}" for name in self.sources
        )
        state = "open" if self.is_open else "closed"
        sentence = (
            f"The filter is {state}: it needs an edge from {wanted}, and the model has {found or 'none'}."
        )
        return f"{sentence} {reason}" if reason else sentence

    @cached_property
    def _in_force(self) -> CausalFilter:
        if not (choice := self.choice):
            return self.settings
        return self.settings.model_copy(update={"edges": (choice["edge"],) if choice["edge"] else ()})


def kept(stability: float | None) -> str:
    """What follows an edge's weight in a sentence."""
    return "" if stability is None else f" (kept in {100 * stability:.3g}%)"


def _reason(choice: Mapping[str, Any], counted: str) -> str:
    """`counted` says what made a month one of an edge's."""
    day, months = choice["chosen_at"][:10], choice["months"]
    if choice["edge"]:
        return (
            f"{choice['edge']} was chosen on {day} from the trials of {months} earlier months. It {counted} in "
            f"{choice['active_months']}, of which {choice['win_rate']:.0%} won, the highest share among the edges "
            f"that qualified. Their mean was {choice['mean_return']:+.2%}, against {choice['mean_of_all']:+.2%} "
            "for all."
        )
    if choice["mean_of_all"] is None:
        why = f"the trials of earlier months numbered {months}, and a choice needs {choice['months_needed']}"
    else:
        why = (
            f"none {counted} in at least {choice['months_needed']} of the {months} earlier months with a mean "
            f"trial above that of all, {choice['mean_of_all']:+.2%}"
        )
    return f"No edge was chosen on {day}, so nothing is filtered: {why}."
