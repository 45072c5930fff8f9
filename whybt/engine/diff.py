"""Where two runs first decide differently, and why."""

import json
from typing import Any

import numpy as np

from whybt.engine.config import differences, stored_config
from whybt.errors import InputError
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Restatement, StoredModel, Unfilled
from whybt.ledger.schema import TABLES
from whybt.market.candles import Candles
from whybt.market.settings import UNNAMED
from whybt.market.times import iso, readable, timeframe_name
from whybt.reasons import ROUTINE_REASONS

# Scores are equal to the bit on one machine. Another's linear algebra may round differently.
SCORE_TOLERANCE = 1e-9

_NO_EFFECT = ("data.", "paper.", "explain.", "plugins.")


def diff(first: Ledger, second: Ledger) -> dict[str, Any]:
    """Compare the scores and actions of the candles that both runs decided on."""
    _check_comparable(first, second)
    if len(first.markets) > 1:
        found = {each.symbol: diff(first.of(each.symbol), second.of(each.symbol)) for each in first.markets}
        return {"same": all(each["same"] for each in found.values()), "symbols": found}
    runs = first, second
    columns = [run.columns(Decision, "decided_at", "score", "action") for run in runs]
    ours, theirs = (times for times, *_ in columns)
    if not len(ours) or not len(theirs) or max(ours[0], theirs[0]) > min(ours[-1], theirs[-1]):
        raise InputError("The runs cannot be compared, because they decided on no common span of time.")
    start, end = int(max(ours[0], theirs[0])), int(min(ours[-1], theirs[-1]))
    either = np.union1d(ours, theirs)
    either = either[(start <= either) & (either <= end)]
    both, *rows = np.intersect1d(ours, theirs, return_indices=True)
    scores, actions = (
        [each[field][own] for each, own in zip(columns, rows, strict=True)] for field in (1, 2)
    )
    agree = np.isclose(scores[0], scores[1], 0, SCORE_TOLERANCE, equal_nan=True) & (actions[0] == actions[1])
    differing = np.setdiff1d(either, both[agree]).tolist()
    decided = TABLES[Decision].c
    [models] = first.columns(
        Decision, "model_id", where=[decided.decided_at.between(start, end), decided.model_id.is_not(None)]
    )
    settings = differences(*(stored_config(run.market) for run in runs))
    return {
        "same": not differing,
        "synthetic": any(run.market.synthetic for run in runs),
        "first": iso(start),
        "last": iso(end),
        "decisions": len(either),
        "models": len(np.unique(models)),
        "outside_common_span": [int(((times < start) | (times > end)).sum()) for times in (ours, theirs)],
        "differing": len(differing),
        "largest_score_difference": float(np.nanmax(np.abs(scores[0] - scores[1]), initial=0.0)),
        "settings": {key: values for key, values in settings.items() if not key.startswith(_NO_EFFECT)},
        "first_difference": _describe(runs, differing[0], ours[0] != theirs[0]) if differing else None,
    }


def _check_comparable(*runs: Ledger) -> None:
    symbols = [", ".join(sorted(each.symbol for each in run.markets)) for run in runs]
    timeframes = [timeframe_name(run.markets[0].timeframe) for run in runs]
    # Data that names no pair may be any one.
    if UNNAMED in symbols and all(len(run.markets) == 1 for run in runs):
        symbols = [UNNAMED, UNNAMED]
    for name, (ours, theirs) in (("symbols", symbols), ("timeframes", timeframes)):
        if ours != theirs:
            raise InputError(
                f"The runs cannot be compared, because their {name} differ: {ours} against {theirs}."
            )


def _same_score(one: Decision, other: Decision) -> bool:
    if one.score is None or other.score is None:
        return one.score is other.score
    return abs(one.score - other.score) <= SCORE_TOLERANCE


def _describe(runs: tuple[Ledger, Ledger], time: int, staggered: bool) -> dict[str, Any]:
    then = TABLES[Decision].c.decided_at == time
    pair = runs[0].first(Decision, then), runs[1].first(Decision, then)
    known = runs[0].candles().known_at(time), runs[1].candles().known_at(time)
    return {
        "decided_at": iso(time),
        "candle": iso(known[0].time[-1]),
        "decisions": [
            each and {"action": each.action, "reason": each.reason, "score": each.score} for each in pair
        ],
        "cause": _cause(runs, pair, known, staggered),
    }


def _cause(
    runs: tuple[Ledger, Ledger],
    pair: tuple[Decision | None, Decision | None],
    known: tuple[Candles, Candles],
    staggered: bool,
) -> str:
    """The earliest link of the chain from candles to action that differs."""
    one, other = pair
    for name, decision in zip(("first", "second"), pair, strict=True):
        if decision and decision.reason == "flatten" and not (one and other):
            return f"the operator flattened the {name} run"
    if not one or not other:
        return _candle_difference(*known) or "only one run made a decision then"
    if not _same_score(one, other):
        if cause := _candle_difference(*known):
            return cause
        if None in (one.model_id, other.model_id):
            return "only one run had a model by then"
        models = [
            run.read(StoredModel, id=each.model_id)[0] for run, each in zip(runs, (one, other), strict=True)
        ]
        alphas = [json.loads(each.details).get("alpha") for each in models]
        return "the models differ, on equal candles" + (
            " (alpha {:.3g} against {:.3g})".format(*alphas) if all(alphas) else ""
        )
    if one.filter_open != other.filter_open:
        return f"the filter was open in the {'first' if one.filter_open else 'second'} run only"
    for name, decision in zip(("first", "second"), (one, other), strict=True):
        if decision.reason not in ROUTINE_REASONS:
            return f"the {name} run's decision was set by {decision.reason}"
    if "own_strategy" in (one.reason, other.reason):
        return "a strategy of the user's own acted on the same signal in another way"
    if stored_config(runs[0].market).rule != stored_config(runs[1].market).rule:
        return "the thresholds differ"
    for name, run in zip(("first", "second"), runs, strict=True):
        if any(run.in_order(Unfilled, Restatement)):
            return f"the positions differ, after an unfilled order or a restatement in the {name} run"
    return f"the positions differ, {'as the runs began at different times' if staggered else 'after a partial fill'}"


def _candle_difference(one: Candles, other: Candles) -> str | None:
    if one.time[0] != other.time[0]:
        return f"the indicators start at {readable(one.time[0])} and at {readable(other.time[0])} (history_start)"
    if len(lonely := np.setxor1d(one.time, other.time)):
        return f"only one run has the candle of {readable(int(lonely[0]))}"
    unequal = np.array([*one.columns.values()]) != np.array([*other.columns.values()])
    if not unequal.any():
        return None
    row, field = np.argwhere(unequal.T)[0]
    name = list(one.columns)[field]
    values = (float(candles.columns[name][row]) for candles in (one, other))
    return "the candle of {} has {} {!r} against {!r}".format(readable(one.time[row]), name, *values)
