"""Monthly trials as the rows of the paper's tables, and the choices that its criteria make from them."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from whybt.research.monthly import CLASSIFICATION, Month, averages
from whybt.research.open_filter import claims
from whybt.signals.edge_choice import NO_EDGE, choose_edge

Row = dict[str, Any]


def best_of(trials: Mapping[int, Sequence[Month]]) -> int:
    """The window or the lookback with the highest mean return. A tie goes to the shorter."""
    return max(sorted(trials), key=lambda length: fmean(month["return"] for month in trials[length]))


def chosen_edge(months: Sequence[Month], features: Sequence[str]) -> tuple[str | None, list[bool]]:
    """The edge that the paper's criteria choose, if any, and whether each feature's edge qualifies."""
    active = np.array([[name in month["edges"] for name in features] for month in months])
    choice = choose_edge(np.array([month["return"] for month in months]), active)
    return None if choice.edge == NO_EDGE else features[int(choice.edge)], choice.qualifies.tolist()


def filtered(months: Sequence[Month], edge: str | None = None) -> Row:
    """Averages over the months whose model has `edge`, or over all."""
    active = [month for month in months if edge is None or edge in month["edges"]]
    return {"of_months": len(months)} | averages(active, len(months))


def holding(months: Sequence[Month]) -> Row:
    found = filtered([month | {"return": month["buy_and_hold"]} for month in months])
    return found | dict.fromkeys(("round_trips", *CLASSIFICATION))


def window_row(months: Sequence[Month]) -> Row:
    return {fee: fmean(month[fee] for month in months) for fee in claims.FEES} | filtered(months)


def edge_row(months: Sequence[Month], edge: str) -> Row:
    weights = [month["edges"].get(edge, 0.0) for month in months]
    signs = {"positive": sum(each > 0 for each in weights), "negative": sum(each < 0 for each in weights)}
    return {"edge": edge} | signs | filtered(months, edge)


def beside(row: Row, claimed: claims.Figures | None) -> Row:
    """`row` with the paper's figures, each named as ours is with paper_ before it."""
    if claimed and "mean_return" in claimed:
        over_all = claimed["mean_return"] * claimed["months"] / row["of_months"]
        claimed = claimed | {"mean_return_all_months": over_all}
    return row | {f"paper_{name}": value for name, value in (claimed or {}).items()}
