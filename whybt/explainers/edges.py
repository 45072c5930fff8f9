"""The causal edges behind a decision."""

from typing import Any

from whybt.explainers.moment import Moment


def explain_edges(moment: Moment) -> dict[str, Any]:
    causal_filter, weights = moment.causal_filter, moment.edges
    if not causal_filter.edges:
        return {"edges": [], "note": "This run has no causal filter."}
    needed = causal_filter.sources
    edges = [
        {"source": source, "weight": weight, "needed_by_filter": source in needed}
        for source, weight in sorted(causal_filter.existing(weights).items(), key=lambda edge: -abs(edge[1]))
    ]
    return {"edges": edges, "note": causal_filter.describe(weights)}
