"""The causal filter: trade only while a causal graph has chosen edges into the target."""

from collections.abc import Collection, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from whybt.errors import InputError, suggest
from whybt.settings import Names, Settings
from whybt.signals.catalogue import shipped
from whybt.signals.edge_choice import ENOUGH
from whybt.signals.edge_names import meant_by, parts
from whybt.signals.settings import AnyProvider
from whybt.signals.stability import Bootstrap

AUTO = "auto"
_SIGNS = {"+": 1, "-": -1}


class CausalFilter(Settings):
    """Trade only while the causal graph has these edges into the target."""

    edges: Names = ("Open",)
    """Source features. "+Open" or "-RSI_7" also asks for the weight's sign, and "Open@1" for one lag of
    dynotears. ["auto"]: an edge is chosen on earlier months. []: no filter."""

    match: Literal["all", "any"] = "all"
    """Whether all of the edges must exist, or any one of them."""

    edge_threshold: float = Field(default=0.0, ge=0)
    """An edge exists if its weight is above this in size. The solver gives exact zeros."""

    graph: AnyProvider | None = None
    """A causal model for the filter alone. Unset: the provider if it is causal, or else the default one."""

    select_every: int = Field(default=12, ge=1, le=120)
    """For "auto": the edge is chosen again after this many months. 12 is each January."""

    select_on: int = Field(default=48, ge=2, le=1200)
    """It is chosen on the trials of at most this many months before."""

    select_after: int = Field(default=12, ge=2, le=1200)
    """With trials of fewer months than this, no edge is chosen, and nothing is filtered."""

    select_share: float = Field(default=ENOUGH, ge=0, lt=1)
    """An edge must have existed in this share of those months."""

    min_stability: float | None = Field(default=None, ge=0, le=1)
    """An edge counts only if this share of bootstrap refits keeps it with its sign. 0: the share is only shown."""

    bootstraps: int = Field(default=100, ge=2, le=10_000)
    """For min_stability: the number of refits of each model."""

    block: int = Field(default=42, ge=1)
    """They draw blocks of this many candles in a row."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of those draws."""

    @model_validator(mode="after")
    def _no_setting_is_idle(self) -> Self:
        if not self.selects and any(_split(edge)[0] == AUTO for edge in self.edges):
            raise InputError(f'edges = ["{AUTO}"] takes no sign and no other edge.')
        changed = self.model_dump(exclude_defaults=True).keys()
        # With no filter, the section is off as a whole.
        if (
            self.edges
            and not self.selects
            and (idle := [key for key in changed if key.startswith("select_")])
        ):
            raise InputError(f'{idle[0]} would do nothing. Set filter.edges = ["{AUTO}"].')
        if self.min_stability is None and (idle := sorted(changed & {"bootstraps", "block", "seed"})):
            raise InputError(f"{idle[0]} would do nothing. Set filter.min_stability, which may be 0.")
        if self.select_after > self.select_on:
            raise InputError(
                f"select_after ({self.select_after}) is above select_on ({self.select_on}), so no edge would "
                "ever be chosen. Lower it."
            )
        return self

    @property
    def selects(self) -> bool:
        return self.edges == (AUTO,)

    @property
    def bootstrap(self) -> Bootstrap | None:
        if self.min_stability is None or not self.edges:
            return None
        return Bootstrap(self.bootstraps, self.block, self.seed, self.edge_threshold)

    def sources(self, edges: Collection[str]) -> set[str]:
        """Those of a model's `edges` that the filter asks for."""
        return {source for edge in self.edges for source in meant_by(_split(edge)[0], edges)}

    def check_sources(self, edges: Collection[str], section: str) -> None:
        """`edges` are all that the causal model can have, which `section` sets."""
        for name in () if self.selects else sorted(_split(edge)[0] for edge in self.edges):
            if meant_by(name, edges):
                continue
            if others := meant_by(feature := parts(name)[0], edges):
                raise InputError(
                    f"filter.edges asks for {name}, and the causal model has only {', '.join(others)}. "
                    f'Lags are set by {section}.lags, with provider = "dynotears".'
                )
            if not shipped(feature):
                raise InputError(f"filter.edges: {name!r} is not a feature. {suggest(name, edges)}")
            raise InputError(
                f"filter.edges asks for {feature}, which is not a feature of the causal model. "
                f"Add it to {section}.features, or set filter.edges = [] for no filter."
            )

    def existing(self, weights: Mapping[str, float]) -> dict[str, float]:
        return {source: weight for source, weight in weights.items() if abs(weight) > self.edge_threshold}

    def is_open(self, weights: Mapping[str, float]) -> bool:
        """By the weights alone. A `Gate` also heeds stability, and knows which edge was chosen."""
        if self.selects:
            raise InputError(f'The weights alone do not settle a filter with edges = ["{AUTO}"].')
        existing = self.existing(weights)
        found = [
            any(source in existing and existing[source] * sign >= 0 for source in meant_by(name, weights))
            for name, sign in map(_split, self.edges)
        ]
        return all(found) or (self.match == "any" and any(found))


def _split(edge: str) -> tuple[str, int]:
    """An edge's source and its wanted sign, 0 for either."""
    sign = _SIGNS.get(edge[:1], 0)
    return edge[1:] if sign else edge, sign
