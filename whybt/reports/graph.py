"""A model's causal graph as text."""

from collections import defaultdict
from typing import Any

from whybt.reports.terminal import SYNTHETIC, table
from whybt.signals.gate import kept


def graph_text(graph: dict[str, Any]) -> str:
    parents = defaultdict(list)
    for edge in sorted(graph["edges"], key=lambda edge: (edge["target"] != "target", -abs(edge["weight"]))):
        parents[edge["target"]].append(f"{edge['source']}={edge['weight']:+.3g}{kept(edge.get('stability'))}")
    title = (
        f"{graph['symbol']}, model {graph['model']['hash'][:12]}: {len(graph['edges'])} edges (standardised)"
    )
    rows = [(node, "<-", ", ".join(sources)) for node, sources in parents.items()]
    return "\n".join(
        [*([SYNTHETIC, ""] if graph["synthetic"] else []), title, *(table(rows, "<<<") if rows else [])]
    )
