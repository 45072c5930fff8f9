"""Boosting, and the choice of features and settings that comes before the sliding refits."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from whybt.arrays import Floats, Ints
from whybt.signals.boosted.forest import CLASSES, single
from whybt.signals.boosted.model import labels
from whybt.signals.boosted.settings import BoostedSettings

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix

_FOLDS = 3
# Features are ranked before anything is tuned, so by a model of middling size.
_RANKER = {"max_depth": 3, "min_child_weight": 1.0, "rounds": 40}


@dataclass(frozen=True)
class Tuning:
    """`columns` are the selected features, and `gains` each candidate's share of the ranking model's gain."""

    columns: Ints
    gains: Floats
    chosen: Mapping[str, Any]
    validation_loss: float


def flat_return(returns: Floats, settings: BoostedSettings) -> float:
    if settings.flat_return is not None:
        return settings.flat_return
    flat = round(settings.flat_share * len(returns))
    return float(np.sort(np.abs(returns))[flat - 1]) if flat else 0.0


def parameters(chosen: Mapping[str, Any], settings: BoostedSettings) -> dict[str, Any]:
    """XGBoost's. Nothing is sampled and one thread adds in one order, so equal rows give equal trees."""
    return {
        "objective": "multi:softprob",
        "num_class": len(CLASSES),
        "base_score": 0.0,
        "tree_method": "hist",
        "nthread": 1,
        "learning_rate": settings.learning_rate,
        "max_bin": settings.max_bin,
        "max_depth": chosen["max_depth"],
        "min_child_weight": chosen["min_child_weight"],
    }


def boost(inputs: Floats, returns: Floats, chosen: Mapping[str, Any], settings: BoostedSettings) -> Booster:
    import xgboost

    rows = _matrix(inputs, labels(returns, flat_return(returns, settings)))
    # xgboost.train would add callbacks and a copy of the model, which cost as much as a small fit.
    booster = xgboost.Booster(parameters(chosen, settings), [rows])
    for done in range(chosen["rounds"]):
        booster.update(rows, done)
    return booster


def tune(inputs: Floats, returns: Floats, window: int, settings: BoostedSettings) -> Tuning:
    """Settings are compared on the last quarter of the rows, as they will be used: by fits on `window` rows.

    The features for that comparison are selected without that quarter. The final ones are selected on all rows.
    """
    split = len(inputs) * 3 // 4
    narrow = inputs[:, _selected(_gains(inputs[:split], returns[:split], settings), settings.select)]
    losses: dict[tuple[int, int, float], float] = {}
    for first, stop in pairwise(np.linspace(split, len(inputs), _FOLDS + 1).astype(int).tolist()):
        fitted = slice(max(0, first - window), first)
        truth = labels(returns[first:stop], flat_return(returns[fitted], settings))
        held_out = _matrix(narrow[first:stop])
        for depth, weight in product(settings.max_depth, settings.min_child_weight):
            longest = {"max_depth": depth, "min_child_weight": weight, "rounds": max(settings.rounds)}
            booster = boost(narrow[fitted], returns[fitted], longest, settings)
            for rounds in settings.rounds:
                margins = booster.predict(held_out, output_margin=True, iteration_range=(0, rounds))
                loss = -np.log(softmax(margins.astype(float), axis=1)[np.arange(len(truth)), truth]).sum()
                losses[rounds, depth, weight] = losses.get((rounds, depth, weight), 0.0) + float(loss)
    # A tie goes to the smaller model.
    best = min(sorted(losses), key=losses.__getitem__)
    chosen = dict(zip(("rounds", "max_depth", "min_child_weight"), best, strict=True))
    gains = _gains(inputs, returns, settings)
    return Tuning(_selected(gains, settings.select), gains, chosen, losses[best] / (len(inputs) - split))


def _matrix(inputs: Floats, classes: Ints | None = None) -> DMatrix:
    import xgboost

    return xgboost.DMatrix(single(inputs), classes, nthread=1)


def _gains(inputs: Floats, returns: Floats, settings: BoostedSettings) -> Floats:
    found = boost(inputs, returns, _RANKER, settings).get_score(importance_type="total_gain")
    gains = np.array([found.get(f"f{column}", 0.0) for column in range(inputs.shape[1])], float)
    return np.asarray(gains / (gains.sum() or 1.0))


def _selected(gains: Floats, count: int) -> Ints:
    """In the candidates' order. A feature without any gain is left out, unless none has any."""
    if not count:
        return np.arange(len(gains))
    return np.sort(np.argsort(-gains, kind="stable")[: min(count, np.count_nonzero(gains) or count)])
