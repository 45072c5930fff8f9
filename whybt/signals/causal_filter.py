"""The causal filter: trade only while a causal graph has chosen edges into the target."""

from collections.abc import Collection, Mapping
from typing import Literal

from pydantic import Field

from whybt.errors import InputError, suggest
from whybt.settings import Names, Settings
from whybt.signals.catalogue import FEATURES
from whybt.signals.settings import NotearsSettings

_SIGNS = {"+": 1, "-": -1}


class CausalFilter(Settings):
    """Trade only while the causal graph has these edges into the target."""

    edges: Names = ("Open",)
    """Source features. "+Open" or "-RSI_7" also asks for the weight's sign. []: no filter."""

    match: Literal["all", "any"] = "all"
    """Whether all of the edges must exist, or any one of them."""

    edge_threshold: float = Field(default=0.0, ge=0)
    """An edge exists if its weight is above this in size. The solver gives exact zeros."""

    graph: NotearsSettings | None = None
    """A causal model for the filter alone. Unset: the provider if it is causal, or else the default one."""

    @property
    def sources(self) -> set[str]:
        return {_split(edge)[0] for edge in self.edges}

    def check_sources(self, features: Collection[str], section: str) -> None:
        """`features` are the causal model's, which `section` sets."""
        for absent in sorted(self.sources - set(features)):
            if absent not in FEATURES:
                raise InputError(f"filter.edges: {absent!r} is not a feature. {suggest(absent, features)}")
            raise InputError(
                f"filter.edges asks for {absent}, which is not a feature of the causal model. "
                f"Add it to {section}.features, or set filter.edges = [] for no filter."
            )

    def existing(self, weights: Mapping[str, float]) -> dict[str, float]:
        return {source: weight for source, weight in weights.items() if abs(weight) > self.edge_threshold}

    def _missing(self, weights: Mapping[str, float]) -> list[str]:
        """The wanted edges that the model lacks, or has with the other sign."""
        existing = self.existing(weights)
        wanted = zip(self.edges, map(_split, self.edges), strict=True)
        return [
            edge for edge, (source, sign) in wanted if source not in existing or existing[source] * sign < 0
        ]

    def is_open(self, weights: Mapping[str, float]) -> bool:
        missing = len(self._missing(weights))
        return not missing or (self.match == "any" and missing < len(self.edges))

    def describe(self, weights: Mapping[str, float]) -> str:
        """A sentence on the filter's state and the weights that set it."""
        state = "open" if self.is_open(weights) else "closed"
        wanted = (" and " if self.match == "all" else " or ").join(self.edges)
        size = f" above {self.edge_threshold:g} in size" if self.edge_threshold else ""
        found = ", ".join(f"{source}={weights[source]:.3g}" for source in sorted(self.sources))
        return f"The filter is {state}: it needs an edge from {wanted}{size}, and the model has {found}."


def _split(edge: str) -> tuple[str, int]:
    """An edge's source and its wanted sign, 0 for either."""
    sign = _SIGNS.get(edge[:1], 0)
    return edge[1:] if sign else edge, sign
