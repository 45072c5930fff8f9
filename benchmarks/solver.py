"""A 50-alpha path on a 15-month window, against glum."""

import warnings

import numpy as np
from glum import GeneralizedLinearRegressor
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.timing import race, report
from whybt.arrays import Bools, Floats
from whybt.market.files import read_candles
from whybt.market.times import parse_period
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.features import FeatureSet
from whybt.signals.linear import standardise
from whybt.signals.logistic import logistic_path
from whybt.signals.schedule import Schedule

PENALTIES = np.geomspace(0.1, 0.0001, 50) / 21
ACCURACY = 1e-8


def compare(file: str) -> None:
    candles = read_candles(file).candles
    table = FeatureSet(OPEN_FILTER_FEATURES).compute(candles)[0]
    seconds = []
    # glum's time depends much on the window, so every sixth one is timed.
    for month in (f"{year}-{month}" for year in range(2021, 2026) for month in ("03", "09")):
        window = candles.settled_in(Schedule().windows(parse_period(month).start)[0])
        # One thread is glum's fastest setting on data this small.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            seconds.append(_compare_window(month, standardise(table[window])[0], candles.rose(window)))
    report("All ten paths", "glum", *np.sum(seconds, axis=0))


def _compare_window(month: str, rows: Floats, labels: Bools) -> tuple[float, float]:
    paths = {}

    def ours() -> None:
        paths["whybt"] = logistic_path(rows, labels, PENALTIES)

    def theirs() -> None:
        glum = GeneralizedLinearRegressor(
            family="binomial", l1_ratio=1, alpha_search=True, alphas=PENALTIES, gradient_tol=ACCURACY
        ).fit(rows, labels.astype(float))
        paths["glum"] = np.column_stack([glum.coef_path_, glum.intercept_path_])

    seconds = race(ours, theirs, rounds=3)
    report(f"50-alpha path for {month}, {len(rows)} rows", "glum", *seconds)
    errors = (f"{name} {_optimality_error(path, rows, labels):.1e}" for name, path in paths.items())
    print(f"  largest optimality error: {', '.join(errors)}")
    return seconds


def _optimality_error(path: Floats, rows: Floats, labels: Bools) -> float:
    design = np.column_stack([rows, np.ones(len(rows))])
    gradient = (expit(path @ design.T) - labels) @ design / len(rows)
    penalty = np.outer(PENALTIES, [1] * rows.shape[1] + [0])
    return float(np.where(path != 0, abs(gradient + penalty * np.sign(path)), abs(gradient) - penalty).max())
