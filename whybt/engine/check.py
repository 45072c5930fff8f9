"""Tests a provider and its features for look-ahead, and for dependence on where a run or its history starts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.engine.history import History, Progress
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.times import Period, iso, readable
from whybt.signals.fitted import Fitted
from whybt.signals.lookahead import Finding, futures, look_ahead, start_dependence, stepwise
from whybt.signals.remembered import afresh
from whybt.signals.table import FeatureTable

_CUTS, _STEPS = 48, 8
# Features are tested on at most this many candles, so that a slow one on a long file stays bearable.
_MOST_CANDLES = 20_000


def check(
    new_plan: Callable[[], Plan], history: History, progress: Progress, *, features_only: bool = False
) -> dict[str, Any]:
    """`new_plan` gives a provider that has fitted nothing yet."""
    plan, candles = new_plan(), history.candles
    plan.panel.features.check_outside(candles)
    table = FeatureTable.of(plan.panel.features, candles[-_MOST_CANDLES:])
    if len(table.candles) < 2 * table.warm_up + 10:
        raise InputError(
            f"The features have values on only {max(len(table.candles) - table.warm_up, 0):,} of "
            f"{len(table.candles):,} candles. The check needs more than half."
        )
    findings = look_ahead(table, _CUTS)
    progress("Checking", 1, 3)
    leaking = {each.subject for each in findings}
    findings += [
        each for each in (*stepwise(table, _STEPS), *start_dependence(table)) if each.subject not in leaking
    ]
    progress("Checking", 2, 3)
    # A provider on a leaking feature would only show that leak again.
    findings += [] if leaking or features_only else _of_provider(new_plan, candles)
    progress("Checking", 3, 3)
    entries = [each._asdict() | {"candle": iso(each.candle), "text": str(each)} for each in findings]
    faults = [each for each in entries if each["kind"] != "note"]
    return {
        "passed": not faults,
        "symbol": history.symbol,
        "synthetic": history.synthetic,
        "candles": len(table.candles),
        "features": [
            name
            for name, each in zip(table.features.names, table.values.T, strict=True)
            if not np.isnan(each).all()
        ],
        "provider": None if leaking or features_only else plan.config.model.provider,
        "faults": faults,
        "notes": [each for each in entries if each["kind"] == "note"],
    }


def _of_provider(new_plan: Callable[[], Plan], candles: Candles) -> list[Finding]:
    """The models of the last whole period, fitted and scored again under each change."""
    plan = new_plan()
    walk = plan.walk_forward(FeatureTable.of(plan.panel.features, candles))
    if walk.trained_until and walk.trained_until >= candles.last_close_time:
        raise InputError(
            f"The model was trained until {readable(walk.trained_until)}. Give later candles with --data."
        )
    start = walk.earliest_start()
    times = walk.fit_times(Period(start, candles.last_close_time)) if start < candles.last_close_time else []
    if len(times) < 3:
        raise InputError(
            f"Too little history: the first model could decide at {readable(start)}, and the check needs three "
            "periods. Give longer data with --data, or shorten walk_forward.train."
        )
    fit = walk.fit_models(times[-2])
    rows = candles.decided_in(fit.period)
    past, name = slice(rows.start, (rows.start + rows.stop + 1) // 2), type(plan.panel.signal).__name__

    def scores(series: Candles, *, after_another_fit: bool = False) -> Floats:
        fresh = new_plan()
        other = fresh.walk_forward(FeatureTable.of(fresh.panel.features, series))
        if after_another_fit:
            other.fit_models(times[-3])
        return _scores(
            other.table,
            other.fit_models(times[-2]).models.signal,
            slice(rows.start, min(rows.stop, len(series))),
        )

    def trials() -> Iterator[tuple[Any, str, Floats]]:
        with afresh():
            again = scores(candles)
        yield "not_repeatable", "changes when it is fitted again on the same data. Seed it", again
        for how, series in futures(candles, past.stop):
            yield (
                "look_ahead",
                f"changes when the candles from {readable(candles.time[past.stop])} on {how}",
                scores(series),
            )
        alone = [
            _scores(walk.table, fit.models.signal, slice(row, row + 1))[0]
            for row in range(past.start, past.stop)[:64]
        ]
        yield "warm_up", "changes when it is scored alone, as on paper", np.array(alone)
        yield (
            "warm_up",
            "depends on the fits before it, and so on when a run starts",
            scores(candles, after_another_fit=True),
        )

    expected = _scores(walk.table, fit.models.signal, rows)
    for kind, detail, found in trials():
        count = min(len(found), past.stop - past.start)
        if len(
            differs := np.flatnonzero(
                np.abs(found[:count] - expected[:count]) > 1e-5 * np.abs(expected).max()
            )
        ):
            return [Finding(name, kind, int(candles.time[rows.start + differs[0]]), detail)]
    return []


def _scores(table: FeatureTable, model: Fitted, rows: slice) -> Floats:
    return model.score(table.inputs(model.layout, rows))
