"""One setting of the counterfactual experiment: test windows of several coins, a network and a trend band."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import iter_modules

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.explainers import counterfactuals
from whybt.explainers.counterfactuals import bands
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.explainers.counterfactuals.problem import Found, Gradient, Problem, Subject
from whybt.explainers.counterfactuals.search import nearest
from whybt.research.forecasting import baselines, metrics
from whybt.research.forecasting.coins import TEST, TRAIN, Coin
from whybt.research.forecasting.descent import descend
from whybt.research.forecasting.windows import Windows
from whybt.signals.neural.predictor import Predictor
from whybt.signals.remembered import code_version, digest, remembered

BASELINES, PAPERS, OURS = ("BaseNN", "BaseShift", "Grad"), "CryptoForecastCF", "whybt"

_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Trial:
    """`predictor` works on min-max scaled values.

    As in the paper, `change` is a share of the window's scaled mean close, which is its height above the
    training minimum. With `of_price` it is a share of the price itself, which asks for more.
    """

    coins: Sequence[Coin]
    predictor: Predictor
    stride: int
    horizon: int
    change: float
    width: float
    of_price: bool = False

    @cached_property
    def windows(self) -> list[Windows]:
        return [coin.windows(TEST, self.horizon, self.stride) for coin in self.coins]


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some of a trial's samples. `owner` has the index of each one's coin."""

    trial: Trial
    owner: Ints
    history: Floats
    future: Floats

    def measures(self, methods: Sequence[str]) -> dict[str, dict[str, Floats]]:
        start, naive = self._problem.judge(np.zeros_like(self.history)), self.history[:, -1:, CLOSE]
        one_day = np.array([coin.mean_move for coin in self.trial.coins])[self.owner]
        samples = {"coin": self.owner.astype(float), "starts_inside": start.solved.astype(float)}
        for prefix, forecast in (("", start.forecast), ("persistence_", naive)):
            samples[f"{prefix}smape"] = metrics.smape(forecast, self.future)
            samples[f"{prefix}mase"] = metrics.mase(forecast, self.future, one_day)
        return {"samples": samples} | {method: metrics.measures(self._answer(method)) for method in methods}

    def _answer(self, method: str) -> Found:
        problem = self._problem
        if method == OURS:
            return problem.judge(nearest(problem))
        if method == PAPERS:
            return problem.judge(descend(problem, problem.everyone))
        if method == "Grad":
            return problem.judge(baselines.grad(problem))
        unlimited = replace(problem, reach=np.inf)
        if method == "BaseShift":
            origin = 0.0 if self.trial.of_price else self._origin
            return unlimited.judge(baselines.base_shift(problem, self.trial.change, origin))
        neighbours, middles = np.empty_like(self.history), (problem.low + problem.high) / 2
        for index in np.unique(self.owner).tolist():
            known, own = self.trial.coins[index].windows(TRAIN, self.trial.horizon, 1), self.owner == index
            neighbours[own] = baselines.base_nn(middles[own], known.history, known.future)
        return unlimited.judge((neighbours - self.history) / problem.unit)

    @cached_property
    def _origin(self) -> Floats:
        return np.array([coin.scaling.centre for coin in self.trial.coins])[self.owner, None]

    @cached_property
    def _problem(self) -> Problem:
        trial, origin, predictor = self.trial, self._origin, self.trial.predictor
        unit = np.array([coin.scaling.spread for coin in trial.coins])[self.owner, None]

        def scaled(history: Floats, rows: Ints) -> Floats:
            return (history - origin[rows]) / unit[rows]

        def prices(forecast: Floats, rows: Ints) -> Floats:
            return forecast * unit[rows, :, CLOSE] + origin[rows, :, CLOSE]

        def linearised(history: Floats, rows: Ints) -> tuple[Floats, Gradient]:
            forecast, gradient = predictor.linearised(scaled(history, rows))
            return prices(
                forecast, rows
            ), lambda weights: gradient(weights * unit[rows, :, CLOSE]) / unit[rows]

        subject = Subject(
            lambda history, rows: prices(predictor.exact(scaled(history, rows)), rows),
            lambda history, rows: prices(predictor.rough(scaled(history, rows)), rows),
            linearised,
        )
        floor = 0.0 if trial.of_price else origin[:, :, CLOSE]
        change = trial.change * (1 - floor / self.history[..., CLOSE].mean(axis=1, keepdims=True))
        band = bands.trend(self.history, trial.horizon, change, trial.width)
        return Problem(subject, self.history, *band, unit, unit[:, :, CLOSE], reach=1.0)


def measured(trial: Trial, methods: Sequence[str]) -> dict[str, dict[str, Floats]]:
    """For "samples" and for each method, its measures of every sample. Finished batches are remembered."""
    owner = np.concatenate([np.full(len(each.first), index) for index, each in enumerate(trial.windows)])
    history, future = (
        np.concatenate([getattr(w, name) for w in trial.windows]) for name in ("history", "future")
    )
    search = [f"{counterfactuals.__name__}.{each.name}" for each in iter_modules(counterfactuals.__path__)]
    settings = trial.horizon, trial.change, trial.width, trial.of_price, methods
    key = [
        code_version(__name__, Coin.__module__, Windows.__module__, *search),
        settings,
        digest([trial.predictor.state()]),
        *(c.values for c in trial.coins),
    ]
    parts = []
    for rows in np.array_split(np.arange(len(owner)), 1 + len(owner) // _AT_ONCE):
        batch = _Batch(trial, owner[rows], history[rows], future[rows])
        parts.append(remembered([*key, batch.history], partial(batch.measures, methods)))
    return {
        part: {name: np.concatenate([each[part][name] for each in parts]) for name in measures}
        for part, measures in parts[0].items()
    }
