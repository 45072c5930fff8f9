"""The causal edges behind a decision."""

from typing import Any

from whybt.explainers.moment import Moment
from whybt.signals.gate import Gate


def explain_edges(moment: Moment) -> dict[str, Any]:
    return edges_of(moment.causal_filter)


def edges_of(gate: Gate) -> dict[str, Any]:
    shown = gate.existing if gate.settings.edges else {}
    edges = [
        {"source": source, "weight": weight, "needed_by_filter": source in gate.sources}
        | stability_of(gate, source)
        for source, weight in sorted(shown.items(), key=lambda edge: -abs(edge[1]))
    ]
    return {"edges": edges, "note": gate.describe()}


def stability_of(gate: Gate, source: str) -> dict[str, float]:
    return {"stability": gate.stability[source]} if gate.stability else {}
