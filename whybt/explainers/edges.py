"""The causal edges behind a decision."""

from collections.abc import Mapping
from typing import Any

from whybt.explainers.moment import Moment
from whybt.signals.causal_filter import CausalFilter


def explain_edges(moment: Moment) -> dict[str, Any]:
    return edges_of(moment.causal_filter, moment.edges)


def edges_of(causal_filter: CausalFilter, weights: Mapping[str, float]) -> dict[str, Any]:
    if not causal_filter.edges:
        return {"edges": [], "note": "This run has no causal filter."}
    needed = causal_filter.sources
    edges = [
        {"source": source, "weight": weight, "needed_by_filter": source in needed}
        for source, weight in sorted(causal_filter.existing(weights).items(), key=lambda edge: -abs(edge[1]))
    ]
    return {"edges": edges, "note": causal_filter.describe(weights)}
