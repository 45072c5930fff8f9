"""The names of edges into the target. "Open@2" is the edge from the Open two candles before the deciding one."""

import re
from collections.abc import Collection, Iterable
from functools import cache

from whybt.signals.catalogue.stationary import COUNTERPARTS


def lagged(features: Collection[str], lags: int) -> tuple[str, ...]:
    """Lag by lag, from the deciding candle back."""
    return tuple(f"{name}@{lag}" for lag in range(lags + 1) for name in features)


@cache
def parts(edge: str) -> tuple[str, str]:
    """Its feature, and its lag with the @ if it has one."""
    feature = re.sub(r"@\d+$", "", edge)
    return feature, edge[len(feature) :]


def meant_by(name: str, edges: Iterable[str]) -> list[str]:
    """A bare feature means any of its lags. One that the model lacks means its stationary counterpart."""
    (feature, lag), known = parts(name), {edge: parts(edge) for edge in edges}
    if all(feature != own for own, _ in known.values()):
        feature = COUNTERPARTS.get(feature, feature)
    return [edge for edge, (own, own_lag) in known.items() if own == feature and lag in ("", own_lag)]
