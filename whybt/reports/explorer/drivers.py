"""What one symbol's models leaned on through time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from whybt.engine.history import Progress
from whybt.errors import InputError
from whybt.ledger.entries import Entry
from whybt.reports.dashboard import packed
from whybt.reports.explorer.trading import Trading
from whybt.reports.explorer.trips import winners_and_losers
from whybt.reports.importance import SAMPLED
from whybt.reports.summary import choice_rows
from whybt.research.importance.stored import study_of
from whybt.research.importance.study import LEVELS
from whybt.research.monthly import Month
from whybt.research.results import edge_choices
from whybt.signals.catalogue.feature import SUMS
from whybt.signals.gate import Gate


def drivers(trading: Trading, months: Sequence[Month], progress: Progress) -> dict[str, Any]:
    config = trading.recall.config
    gates = [(month, Gate(config.filter, month["weights"], month)) for month in months if month["weights"]]
    return {
        "unit": trading.unit,
        "needed": sorted({source for _, gate in gates for source in gate.sources}),
        "filtered": bool(config.filter.edges),
        "choices": choice_rows(edge_choices(trading.models.values())),
        "months": [
            {
                "month": month["month"],
                "open": month["filter_open"],
                "edges": gate.existing,
                "stability": gate.stability,
                "chosen": gate.choice and gate.choice["edge"],
            }
            for month, gate in gates
        ],
        "outcomes": winners_and_losers(trading.trips),
        **_of_decisions(trading, progress),
    }


def _of_decisions(trading: Trading, progress: Progress) -> dict[str, Any]:
    """Only trades are stored with SHAP values. Those of all decisions need the models again."""
    try:
        study = study_of(trading.recall, progress)
        return {
            "study": packed(study, levels=LEVELS),
            "importance": {by: study.importance(by=by)["mean_size"].to_dict() for by in LEVELS},
            "note": None if study.source.in_bulk else SAMPLED,
        }
    except InputError as error:
        return {"study": None, "importance": _of_trades(trading.trades), "note": str(error)}


def _of_trades(trades: Sequence[Entry]) -> dict[str, dict[str, float]]:
    stored = {trade["decided_at"]: trade["shap"] for trade in trades if trade["shap"]}.values()
    sizes: dict[str, dict[str, float]] = {by: defaultdict(float) for by in LEVELS}
    for shap in stored:
        for by in LEVELS:
            for name, value in shap[SUMS.get(by, "values")].items():
                sizes[by][name] += abs(value) / len(stored)
    return sizes
