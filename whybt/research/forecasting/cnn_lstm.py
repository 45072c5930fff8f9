"""The CNN-LSTM paper's experiments, without its look-ahead and beside the baseline that it lacks."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from whybt.arrays import Floats
from whybt.engine.history import Progress
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.times import iso
from whybt.research.forecasting import claims, diagnostics
from whybt.research.forecasting.splits import METRICS, Inputs, Split
from whybt.research.forecasting.windows import ohlcv

Row = dict[str, Any]

NETWORKS = ("cnn", "lstm", "cnn_lstm", "cnn_lstm_vae")
PROPOSED = NETWORKS[-1]
INPUTS: tuple[Inputs, ...] = get_args(Inputs)

_FOLDS, _TRAIN_SHARE, _FEWEST_DAYS = 5, 0.8, 500


class Size(NamedTuple):
    """`explained` test days get SHAP values. `changes` replace the paper's settings."""

    seeds: int
    fold_seeds: int
    explained: int
    changes: dict[str, Any]


FULL = Size(seeds=15, fold_seeds=3, explained=600, changes={})
QUICK = Size(seeds=2, fold_seeds=1, explained=12, changes={"epochs": 2, "units": 8, "batch_size": 256})


def study(candles: Candles, size: Size, report: Progress) -> dict[str, Any]:
    if len(candles) < _FEWEST_DAYS:
        raise InputError(
            f"The data has {len(candles)} daily candles, and these experiments need {_FEWEST_DAYS}."
        )
    values = ohlcv(candles)
    split = Split(values, int(_TRAIN_SHARE * len(values)), len(values), size.changes)
    runs: dict[tuple[str, Inputs], list[Floats]] = {key: [] for key in product(NETWORKS, INPUTS)}
    for done, (seed, (name, inputs)) in enumerate(product(range(size.seeds), runs)):
        report("Training", done, size.seeds * len(runs))
        runs[name, inputs].append(split.forecast(split.network(name, inputs, seed)))
    forecasts = {key: np.array(each) for key, each in runs.items()}
    first_seeds = {key: split.network(*key, 0) for key in runs}
    return {
        "size": size._asdict(),
        "days": len(candles),
        "test_days": [iso(time)[:10] for time in candles.time[split.start :]],
        "adf": diagnostics.unit_roots(values),
        "errors": list(_errors(split, forecasts)),
        "variance": diagnostics.variance_scores(split),
        "ablation": _ablation(split, forecasts),
        "folds": list(_folds(values, size, report)),
        "residuals": {
            each: diagnostics.correlations(split.residuals(runs[PROPOSED, each][0])) for each in INPUTS
        },
        "shap": {
            each: diagnostics.attributions(split, first_seeds[PROPOSED, each], size.explained)
            for each in INPUTS
        },
        "actual": split.actual.tolist(),
        "curves": [
            {
                "model": name,
                "inputs": inputs,
                "forecast": runs[name, inputs][0].tolist(),
                **vars(trained.losses),
            }
            for (name, inputs), trained in first_seeds.items()
        ],
    }


def _errors(split: Split, forecasts: dict[tuple[str, Inputs], Floats]) -> Iterator[Row]:
    last = split.baselines["persistence"]
    baselines = {(name, None): forecast[None] for name, forecast in split.baselines.items()}
    for (name, inputs), runs in [*baselines.items(), *forecasts.items()]:
        errors, is_naive = split.errors(runs), name == "persistence"
        excess = (split.residuals(runs) ** 2).mean(axis=0) - split.residuals(last) ** 2
        yield {
            "model": name,
            "inputs": inputs,
            **_named(errors.mean(axis=0)),
            "mse_deviation": float(errors[:, 0].std(ddof=1)) if len(runs) > 1 else None,
            "mse_over_persistence": float(errors[:, 0].mean() / split.errors(last)[0]),
            "p_value": None if is_naive else diagnostics.diebold_mariano(excess),
            "direction": None if is_naive else float(((runs > last) == (split.actual > last)).mean()),
            **_named(claims.ERRORS.get(name) if inputs != "relative" else None, "paper_"),
        }


def _ablation(split: Split, forecasts: dict[tuple[str, Inputs], Floats]) -> list[Row]:
    """Welch's t-test over the seeds, with Holm's correction for all the comparisons."""
    rows: list[Row] = []
    for inputs, name, (column, metric) in product(INPUTS, NETWORKS[:-1], enumerate(METRICS[:2])):
        proposed, other = (split.errors(forecasts[each, inputs])[:, column] for each in (PROPOSED, name))
        test = stats.ttest_ind(proposed, other, equal_var=False)
        means = {"with_vae": float(proposed.mean()), "other": float(other.mean())}
        rows.append({"inputs": inputs, "against": name, "metric": metric, **means, "p_value": test.pvalue})
    for row, corrected in zip(
        rows, multipletests([row["p_value"] for row in rows], method="holm")[1], strict=True
    ):
        verdict = "better" if row["with_vae"] < row["other"] else "worse"
        row |= {
            "p_value": float(corrected),
            "verdict": verdict if corrected < 0.05 else "no clear difference",
        }
    return rows


def _folds(values: Floats, size: Size, report: Progress) -> Iterator[Row]:
    """Each of the last five sixths is forecast by a model that learnt from all before it."""
    edges = np.linspace(0, len(values), _FOLDS + 2).round().astype(int).tolist()
    errors: dict[str, list[Floats]] = {name: [] for name in (*INPUTS, "persistence")}
    for fold in range(_FOLDS):
        report("Walking forward", fold, _FOLDS)
        split = Split(values, edges[fold + 1], edges[fold + 2], size.changes)
        errors["persistence"].append(split.errors(split.test.last_close[:, 0]))
        for inputs in INPUTS:
            runs = [split.forecast(split.network(PROPOSED, inputs, seed)) for seed in range(size.fold_seeds)]
            errors[inputs].append(split.errors(np.array(runs)).mean(axis=0))
    for name, folds in errors.items():
        summary = {"mean": np.mean(folds, axis=0), "deviation": np.std(folds, axis=0, ddof=1)}
        for label, each in ({str(fold + 1): each for fold, each in enumerate(folds)} | summary).items():
            claimed = claims.FOLDS.get(label) if name == "levels" else None
            yield {"model": name, "fold": label, **_named(each), **_named(claimed, "paper_")}


def _named(values: Any, prefix: str = "") -> Row:
    return {prefix + name: None if values is None else float(values[i]) for i, name in enumerate(METRICS)}
