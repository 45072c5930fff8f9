"""The filter beside those that could have been picked instead, and beside random months."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.research.monthly import month_rows
from whybt.research.robustness.resampling import REPLICATIONS, TINY, p_values
from whybt.research.robustness.tracks import Subject
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.edge_choice import NO_EDGE, choose_edge

FEWEST_MONTHS = 3


def rival_filters(subject: Subject) -> dict[str, Bools]:
    """Where each single-edge filter is open. There are none if no edge could be picked with hindsight."""
    own, walk = subject.plan.config.filter, subject.walk
    if not own.edges or own.selects:
        return {}
    signs = ("", "+", "-") if any(edge[0] in "+-" for edge in own.edges) else ("",)
    rivals = {
        sign + source: own.model_copy(update={"edges": (sign + source,)})
        for source in walk.fits[0].models.edges
        for sign in signs
    }
    return {
        name: np.array([fit.models.gate(each).is_open for fit in walk.fits])[walk.fit_index]
        for name, each in rivals.items()
    }


def choices_per_rival(own: CausalFilter, rivals: int) -> float:
    """A filter of several edges was picked from more candidates than the single edges."""
    return max(math.comb(rivals, len(own.edges)) / rivals, 1) if rivals else 1


def shuffles(months: int, seed: int) -> Ints:
    """Orders of the months that keep runs of them together: rotated, cut into a few blocks, and shuffled.

    An edge lasts for many months. Shuffling single months would count one long spell as many observations.
    """
    random, count = np.random.default_rng(seed), max(round(math.cbrt(months)), 3)
    block_of = np.arange(months) * count // months
    ranks = random.random((REPLICATIONS, count))[:, block_of]
    return (ranks.argsort(axis=1, kind="stable") + random.integers(months, size=(REPLICATIONS, 1))) % months


def against_random_months(returns: Floats, active: Bools, seed: int) -> tuple[float, float]:
    """`p_values` for the first filter's months earning more than as many random ones.

    `returns` is (symbols, months) and `active` is (symbols, months, filters). All symbols are shuffled alike.
    """
    centred, orders = returns - returns.mean(axis=1, keepdims=True), shuffles(returns.shape[1], seed)
    null = np.einsum("srm,smf->rf", centred[:, orders], active * 1.0, optimize=True)
    spread = null.std(axis=0)
    if spread[0] < TINY:
        return 1.0, 1.0
    return p_values(
        centred[active[..., 0]].sum() / spread[0], null[:, spread >= TINY] / spread[spread >= TINY]
    )


def filter_test(subjects: Sequence[Subject], rivals: Sequence[dict[str, Bools]], seed: int) -> dict[str, Any]:
    """On the monthly trials. A month counts as open if its first model opened the filter."""
    by_month = list(map(_months, subjects, rivals, strict=True))
    months = [name for name in by_month[0] if all(name in each for each in by_month)]
    returns, holding, active = (
        np.array([[each[name][part] for name in months] for each in by_month]) for part in range(3)
    )
    own = active[..., 0]
    if min(own.sum(), (~own).sum()) < FEWEST_MONTHS:
        return {
            "skipped": f"It was open in {own.sum()} of {own.size} months, and a comparison needs "
            f"{FEWEST_MONTHS} open and {FEWEST_MONTHS} closed."
        }
    alone, adjusted = against_random_months(returns, active, seed)
    names, pooled = list(rivals[0]), active[..., 1:].reshape(returns.size, len(rivals[0]))
    choice = int(choose_edge(returns.ravel(), pooled).edge) if names else NO_EDGE
    return {
        "months": own.size,
        "open_months": int(own.sum()),
        "mean_return_open": float(returns[own].mean()),
        "mean_return_all": float(returns.mean()),
        "mean_return_idle_as_zero": float((returns * own).mean()),
        "buy_and_hold_open": float(holding[own].mean()),
        "p_value": alone,
        "adjusted_p_value": adjusted,
        "hindsight_choice": None if choice == NO_EDGE else names[choice],
        "edges": [
            {
                "edge": name,
                "months": int(on.sum()),
                "mean_return": float(returns.ravel()[on].mean()),
                "same_months": np.array_equal(on, own.ravel()),
            }
            for name, on in zip(names, pooled.T, strict=True)
            if on.any()
        ],
    }


def _months(subject: Subject, rivals: dict[str, Bools]) -> dict[str, tuple[float, float, Bools]]:
    walk, states = subject.walk, np.array([subject.filter_open, *rivals.values()])
    spans = month_rows(walk.candles, walk.trading, walk.rows.start)
    return {
        name: (
            month["return"],
            month["buy_and_hold"],
            states[:, min(own.start + subject.plan.panel.delay, own.stop - 1)],
        )
        for month, (name, _, _, own) in zip(walk.months(subject.plan), spans, strict=True)
    }
