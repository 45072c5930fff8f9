"""A sweep as one JSON document."""

from functools import reduce
from typing import Any

from whybt.market.times import iso
from whybt.research.sweeps.store import Trial
from whybt.research.sweeps.trials import Trials

_SHARED = (
    *("mean_return_all_months", "buy_and_hold_all_months"),
    *("active_months", "mean_return_active", "buy_and_hold_active"),
    *("sharpe", "total_return", "round_trips"),
)
FIGURES = {"trials": _SHARED, "account": (*_SHARED, "max_drawdown", "exposure")}


def summary_of(found: Trials, by: str | None = None) -> dict[str, Any]:
    """Without `by`, rows are ranked as the sweep's last command asked."""
    period, measure = found.terms
    unranked = [each for each in found.trials if each.status != "done"]
    varied = list(dict.fromkeys(key for each in found.trials for key in each.settings))

    def row(trial: Trial) -> dict[str, Any]:
        # A row from before a setting was varied has the base config's value.
        base = found.facts[f"config {trial.symbol}"]
        settings = {key: trial.settings.get(key, _setting(base, key)) for key in varied}
        figures = {key: trial.result and trial.result["figures"][key] for key in FIGURES[measure]}
        about = {"row": trial.row, "symbol": trial.symbol, "settings": settings, "status": trial.status}
        return about | figures | {"error": trial.error}

    return {
        "sweep": str(found.folder),
        "synthetic": found.synthetic,
        "measure": measure,
        "start": iso(period.start),
        "end": iso(period.end),
        "months": len(found.months),
        "start_set_by": found.facts["latest"],
        "tried": found.tried,
        "by": by or found.facts["by"],
        "varied": varied,
        "rows": list(map(row, found.ranked(by) + unranked)),
    }


def _setting(config: dict[str, Any], key: str) -> Any:
    def inner(place: Any, name: str) -> Any:
        if isinstance(place, list):
            place = {str(index): each for index, each in enumerate(place)}
        return place.get(name) if isinstance(place, dict) else None

    return reduce(inner, key.split("."), config)
