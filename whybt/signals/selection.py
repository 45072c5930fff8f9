"""The filter's edge, chosen inside the walk-forward from the trials of earlier months."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whybt.market.spans import MONTH, Span
from whybt.market.times import Period, iso
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.edge_choice import NO_EDGE, choose_edge, months_needed
from whybt.signals.gate import TRIALS


class MonthTrial(NamedTuple):
    """The unfiltered trial of the month that starts at `start`, and the edges that most of its decisions had."""

    start: int
    gain: float
    edges: list[str]


def trials_of(facts: Mapping[str, Any]) -> list[MonthTrial]:
    """Those that a model's edge was chosen on, also if they were stored as lists."""
    return [MonthTrial(*each) for each in facts[TRIALS]]


def choice_time(settings: CausalFilter, fitted_at: int) -> int:
    """A model trades under the newest choice at its fit time. Choices are fixed to the calendar."""
    return Span(months=settings.select_every).period_of(fitted_at).start


def months_before(settings: CausalFilter, chosen_at: int, earliest: int) -> list[Period]:
    """Those that a choice looks at. No model decides before `earliest`."""
    months = MONTH.cover(Period(MONTH.shift(chosen_at, -settings.select_on), chosen_at))
    return [month for month in months if month.start >= earliest]


def chosen(settings: CausalFilter, chosen_at: int, trials: Sequence[MonthTrial]) -> dict[str, Any]:
    """The edge, or None, with the figures behind it. With too few months, `mean_of_all` is None too."""
    found: dict[str, Any] = {"edge": None, "chosen_at": iso(chosen_at), "months": len(trials)}
    found |= dict.fromkeys(("active_months", "win_rate", "mean_return", "mean_of_all"))
    if len(trials) < settings.select_after:
        return found | {"months_needed": settings.select_after}
    gains, names = (
        np.array([each.gain for each in trials]),
        sorted({name for each in trials for name in each.edges}),
    )
    found |= {
        "mean_of_all": float(gains.mean()),
        "months_needed": months_needed(len(trials), settings.select_share),
    }
    if not names:
        return found
    active = np.array([[name in each.edges for name in names] for each in trials])
    choice = choose_edge(gains, active, settings.select_share)
    if (best := int(choice.edge)) == NO_EDGE:
        return found
    return found | {
        "edge": names[best],
        "active_months": int(choice.months[best]),
        "win_rate": float(choice.win_rate[best]),
        "mean_return": float(choice.mean_return[best]),
    }
