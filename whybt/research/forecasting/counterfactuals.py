"""The counterfactual paper's experiments: methods, horizons, coins, desired change and band width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.engine.history import Progress
from whybt.research.forecasting import claims
from whybt.research.forecasting.cnn_lstm import Row
from whybt.research.forecasting.coins import Coin, pooled_lesson
from whybt.research.forecasting.trials import BASELINES, OURS, PAPERS, Trial, measured
from whybt.signals.neural.design import design_of
from whybt.signals.neural.fitting import Trained, fit_network

Measures = dict[str, dict[str, Floats]]

HORIZON, CHANGE, WIDTH = 7, 0.1, 1.0
_SHOWN = ("validity", "solved", "step_auc", "step_share", "proximity", "compactness")


class Size(NamedTuple):
    """Of every so many windows, one trains, one is tested, one is tested at other horizons, and one is in
    the ablations. `changes` replace the paper's settings.
    """

    train_stride: int
    test_stride: int
    sweep_stride: int
    ablation_stride: int
    horizons: tuple[int, ...]
    desired_changes: tuple[float, ...]
    widths: tuple[float, ...]
    changes: dict[str, Any]


FULL = Size(4, 1, 16, 96, tuple(claims.BY_HORIZON), tuple(claims.BY_CHANGE), tuple(claims.BY_WIDTH), {})
QUICK = Size(40, 200, 200, 200, (1, 7), (-0.1,), (2.0,), {"epochs": 3, "units": 8, "learning_rate": 0.01})


def study(coins: Sequence[Coin], size: Size, report: Progress) -> dict[str, Any]:
    @cache
    def network(name: str, horizon: int) -> Trained:
        lesson = pooled_lesson(coins, horizon, size.train_stride)
        design = design_of(name, horizon=horizon, **size.changes)
        return fit_network(design, lesson, partial(report, f"Training {name} for {horizon} days"))

    def sweep(setting: str, values: Sequence[Any], claimed: dict[Any, Any]) -> list[Row]:
        rows: list[Row] = []
        stride = size.sweep_stride if setting == "horizon" else size.ablation_stride
        for value, name in product(values, claims.MODELS):
            report(f"Varying the {setting}", len(rows), len(values) * len(claims.MODELS))
            given: dict[str, Any] = {"horizon": HORIZON, "change": CHANGE, "width": WIDTH, setting: value}
            trial = Trial(coins, network(name, given["horizon"]).predictor, stride, **given)
            found = measured(trial, (PAPERS, OURS))
            rows.append({setting: value, "model": name, **_side_by_side(found, _claim(claimed[value], name))})
        return rows

    main: dict[str, Measures] = {}
    of_price: list[Row] = []
    for name in claims.MODELS:
        report("Comparing the methods", len(main), len(claims.MODELS))
        trial = Trial(coins, network(name, HORIZON).predictor, size.test_stride, HORIZON, CHANGE, WIDTH)
        main[name] = measured(trial, (*BASELINES, PAPERS, OURS))
        found = measured(replace(trial, stride=size.sweep_stride, of_price=True), (*BASELINES, PAPERS, OURS))
        pegged = np.array([coin.name == "USDT" for coin in coins])[found["samples"]["coin"].astype(int)]
        for label, own in (("floating", _only(found, ~pegged)), ("Tether", _only(found, pegged))):
            validity = {"validity": _mean(_asked(own)[OURS]["validity"])}
            validity["plain_validity"] = _mean(_asked(own)[PAPERS]["validity"])
            of_price.append({"coins": label, **_distances(name, own), **validity})
    return {
        "size": size._asdict(),
        "coins": [coin.name for coin in coins],
        "forecasts": [_forecasts(name, found, network(name, HORIZON)) for name, found in main.items()],
        "methods": [row for name, found in main.items() for row in _methods(name, found)],
        "distances": [_distances(name, found) for name, found in main.items()],
        "by_coin": list(_by_coin(coins, main)),
        "of_price": sorted(of_price, key=lambda row: row["coins"] == "Tether"),
        "by_horizon": sweep("horizon", size.horizons, claims.BY_HORIZON),
        "by_change": sweep("change", size.desired_changes, claims.BY_CHANGE),
        "by_width": sweep("width", size.widths, claims.BY_WIDTH),
    }


def _claim(values: Sequence[Any], model: str) -> Any:
    return values[claims.MODELS.index(model)]


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _asked(found: Measures) -> Measures:
    """Without the samples that start inside the band, which would flatter every method."""
    return _only(found, found["samples"]["starts_inside"] == 0)


def _only(found: Measures, chosen: Any) -> Measures:
    return {part: {name: each[chosen] for name, each in measures.items()} for part, measures in found.items()}


def _counts(found: Measures) -> Row:
    inside = found["samples"]["starts_inside"]
    return {"samples": len(inside), "start_inside": int(inside.sum())}


def _forecasts(name: str, found: Measures, trained: Trained) -> Row:
    errors = {
        key: _mean(found["samples"][key])
        for key in ("smape", "mase", "persistence_smape", "persistence_mase")
    }
    smape, mase, *_ = _claim(claims.METHODS[PAPERS], name)
    return {
        "model": name,
        "epochs": len(trained.losses.train),
        **errors,
        "paper_smape": smape,
        "paper_mase": mase,
    }


def _methods(name: str, found: Measures) -> Iterator[Row]:
    asked = _asked(found)
    for method in (*BASELINES, PAPERS, OURS):
        claimed = _claim(claims.METHODS[method], name)[2:] if method in claims.METHODS else [None] * 4
        yield (
            {"model": name, "method": method}
            | {key: _mean(asked[method][key]) for key in _SHOWN}
            | {
                f"paper_{key}": each
                for key, each in zip(
                    ("validity", "step_auc", "proximity", "compactness"), claimed, strict=True
                )
            }
        )


def _distances(name: str, found: Measures) -> Row:
    asked = _asked(found)
    both = _only(asked, asked[OURS]["solved"] * asked[PAPERS]["solved"] > 0)
    ratios = both[OURS]["proximity"] / both[PAPERS]["proximity"]
    row = {"model": name, **_counts(found)}
    for (prefix, average), other in product((("", fmean), ("median_", median)), BASELINES[:2]):
        ours, theirs = (asked[each]["proximity"] for each in (OURS, other))
        row[f"{prefix}of_{other}"] = float(average(ours) / average(theirs)) if len(ours) else None
    farther = int((ratios > 1).sum())
    return row | {"both_solve": len(ratios), "of_plain": _mean(ratios), "farther_than_plain": farther}


def _side_by_side(found: Measures, claimed: float | None) -> Row:
    asked = _asked(found)
    return {
        **_counts(found),
        **{key: _mean(found["samples"][key]) for key in ("smape", "mase")},
        **{key: _mean(asked[OURS][key]) for key in ("validity", "step_auc", "proximity", "compactness")},
        **{
            f"plain_{key}": _mean(asked[PAPERS][key])
            for key in ("validity", "step_auc", "proximity", "compactness")
        },
        "paper_validity": claimed,
    }


def _by_coin(coins: Sequence[Coin], main: dict[str, Measures]) -> Iterator[Row]:
    for (index, coin), (name, found) in product(enumerate(coins), main.items()):
        own = _only(found, np.equal(found["samples"]["coin"], index))
        yield {
            "coin": coin.name,
            "model": name,
            **_side_by_side(own, _claim(claims.BY_COIN[coin.name], name)),
        }
