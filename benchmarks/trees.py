"""A year of daily XGBoost refits with SHAP, against a plain loop of XGBClassifier and shap.TreeExplainer."""

from functools import partial
from time import perf_counter, process_time

import numpy as np
import shap
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from benchmarks.timing import race, report
from whybt.engine.config import load_config
from whybt.engine.history import load_history
from whybt.engine.plan import Plan
from whybt.engine.presets import PRESETS
from whybt.market.times import Period, parse_period
from whybt.signals.boosted.forest import CLASSES
from whybt.signals.boosted.model import labels
from whybt.signals.boosted.tuning import parameters

YEAR = Period(parse_period("2024-01").start, parse_period("2024-12").end)
SIZES = {"as tuned": {}, "40 rounds of depth 3": {"model.rounds": 40, "model.max_depth": 3}}


def compare(file: str) -> None:
    for size, settings in SIZES.items():
        for cores in sorted({1, cpu_count()}):
            with threadpool_limits(cores):
                _compare(
                    load_config(None, PRESETS["cryptomle"][1], {"data.file": file}, settings), size, cores
                )


def _compare(config, size, cores):
    plan = Plan.of(config)
    table = plan.table(load_history(config.data).candles)
    walk, candles, found = plan.walk_forward(table), table.candles, {}
    times = walk.fit_times(YEAR)

    def explained_rows(fit):
        """The training rows, and the row that the model decides on."""
        return slice(candles.settled_in(fit.window).start, candles.decided_in(fit.period).stop)

    def ours():
        found["whybt"] = []
        for fit in walk.fit_each(times, lambda *_: None) if cores > 1 else map(walk.fit, times):
            model = fit.models.signal.model
            values = model.attribute_all(table.inputs(model.layout, explained_rows(fit)), None)
            found["whybt"].append([values[name] for name in CLASSES])

    # The peer is handed the selected features, the tuned settings and the labels. Neither side's tuning is timed.
    days = []
    for fit in map(walk.fit, times):
        model, rows = fit.models.signal.model, explained_rows(fit)
        close = candles.close[rows]
        settings = parameters(model.found, config.model) | {"n_estimators": model.found["rounds"]}
        classes = labels(np.diff(close) / close[:-1], model.found["flat_return"])
        days.append((table.inputs(model.layout, rows), classes, settings))

    def plain_loop(days, threads):
        found["shap"], own = [], {"nthread": threads, "n_jobs": threads}
        with threadpool_limits(threads):
            for inputs, classes, settings in days:
                fitted = XGBClassifier(**settings | own).fit(inputs[:-1], classes)
                found["shap"].append(shap.TreeExplainer(fitted).shap_values(inputs))

    # Threads can slow XGBoost down on data this small, so the peer uses whichever is faster of one and all.
    alone, together = race(partial(plain_loop, days[:10], 1), partial(plain_loop, days[:10], cores), rounds=1)
    theirs = partial(plain_loop, days, 1 if alone < together else cores)
    # On one core, processor time is the same measure without the machine's other work.
    seconds = race(ours, theirs, rounds=3, clock=process_time if cores == 1 else perf_counter)
    shape = "{n_estimators} rounds of depth {max_depth}".format(**days[0][2])
    report(
        f"{len(days)} refits with SHAP, {size} ({shape}), {cores} of the cores", "the plain loop", *seconds
    )
    error = max(
        np.abs(np.stack(a, axis=-1) - b).max() for a, b in zip(found["whybt"], found["shap"], strict=True)
    )
    print(f"  largest difference in a SHAP value: {error:.1e}")
