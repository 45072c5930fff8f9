"""Counterfactuals of decisions, as they are stored and shown: whole histories and forecasts, in prices."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.explainers.counterfactuals.bands import Band
from whybt.explainers.counterfactuals.possible import CLOSE, VOLUME
from whybt.explainers.counterfactuals.problem import Norm, Problem, window_ranges
from whybt.explainers.counterfactuals.scene import Scene
from whybt.explainers.counterfactuals.search import nearest
from whybt.explainers.moment import Moment
from whybt.market.candles import FIELDS
from whybt.market.times import iso

Answer = dict[str, Any]


class Limits(NamedTuple):
    """What a search may change: these `series` of the `last` candles, no price by more than `reach`.

    With `hold_close`, the deciding candle's close stays as it is.
    """

    reach: float
    norm: Norm = "l2"
    series: Sequence[str] = FIELDS
    last: int | None = None
    hold_close: bool = False


def reversals(moments: Sequence[Moment], limits: Limits) -> list[Answer]:
    """For each decision of one model, the nearest history that gives another signal. They go as one batch."""
    scene = Scene(moments)
    problem = reversal_problem(scene, limits)
    changed = problem.candles(nearest(problem))
    return _answers(scene, changed, scene.inputs(changed, np.arange(len(changed))), _asked(scene, limits))


def reversal_problem(scene: Scene, limits: Limits) -> Problem:
    scores = scene.actual_outputs[:, -1]
    low, high = np.array(
        [_other_signal(each, score) for each, score in zip(scene.moments, scores, strict=True)]
    ).T
    return _problem(scene, Band(low[:, None], high[:, None]), limits, in_prices=False)


def into_band(scene: Scene, band: Band, limits: Limits) -> Answer:
    """For a scene of one decision, the nearest history whose forecast closes lie in `band`."""
    problem = _problem(scene, band, limits, in_prices=True)
    changed = problem.candles(nearest(problem))
    asked = _asked(scene, limits) | {"goal": "band", "target_band": _listed(band.low[0], band.high[0])}
    return _answers(scene, changed, scene.inputs(changed, np.arange(1)), asked)[0]


def of_changed(scene: Scene, history: Floats, changed_input: Floats) -> Answer:
    """For a scene of one decision, what the model makes of a `history` that the user changed."""
    return _answers(scene, history[None], changed_input[None], {"goal": None, "search": None})[0]


def rescore(moment: Moment, stored: Mapping[str, Any], limits: Limits) -> Answer:
    """A trade's stored counterfactual, computed again from its changed history without a search.

    Only that history is taken from `stored`, so the result equals it if it is true. Raises `InputError` if the
    history is no possible market, or lies beyond the run's `limits`.
    """
    scene = Scene([moment])
    changed = np.array([stored["changed"][name] for name in FIELDS], float).T[None]
    if changed.shape != scene.actual.shape or not reversal_problem(scene, limits).allows(changed):
        raise InputError("The stored counterfactual is not a possible change of the decision's candles.")
    return _answers(scene, changed, scene.inputs(changed, np.arange(1)), _asked(scene, limits))[0]


def _other_signal(moment: Moment, score: float) -> tuple[float, float]:
    """The least and the most score with another signal. From neutral, that is the nearer one."""
    entry, exit_ = moment.thresholds
    if score > entry:
        return -math.inf, entry
    if score <= exit_:
        return math.nextafter(exit_, math.inf), math.inf
    return (math.nextafter(entry, math.inf), math.inf) if 2 * score > entry + exit_ else (-math.inf, exit_)


def _problem(scene: Scene, band: Band, limits: Limits, *, in_prices: bool) -> Problem:
    actual, unit = scene.actual, window_ranges(scene.actual)
    # A return is a move of the close, which has the prices' unit.
    forecast_unit = unit[:, :, CLOSE] / (1 if in_prices else actual[:, -1:, CLOSE])
    free = scene.free(limits.series, limits.last)
    free[-1, CLOSE] &= not limits.hold_close
    # A candle with a range and no volume would be no market.
    quietest = actual[..., VOLUME].min(axis=1, keepdims=True) / 2
    return Problem(
        scene.subject(in_prices=in_prices),
        actual,
        *band,
        unit,
        forecast_unit,
        free,
        limits.reach,
        limits.norm,
        quietest,
    )


def _asked(scene: Scene, limits: Limits) -> Answer:
    search = {
        "method": "gradients" if scene.has_gradients else "gradient-free",
        "norm": limits.norm,
        "reach": limits.reach,
        "series": list(limits.series),
        **({"hold_close": True} if limits.hold_close else {}),
        "candles": min(scene.movable, limits.last or scene.movable),
    }
    return {"goal": "reverse", "search": search}


def _answers(scene: Scene, changed: Floats, inputs: Floats, asked: Answer) -> list[Answer]:
    before, after = scene.actual_outputs, scene.outputs(inputs)
    moves = (changed - scene.actual) / window_ranges(scene.actual)
    order = 1 if asked["search"] and asked["search"]["norm"] == "l1" else 2
    answers = []
    for row, moment in enumerate(scene.moments):
        candles, forecasts = moment.candles, scene.fitted.unit == "return"
        ahead = np.arange(scene.fitted.horizon)[-after.shape[1] :] + 1
        actual, other = _side(moment, scene.actual[row], before[row]), _side(moment, changed[row], after[row])
        status, band = None, None
        if asked["goal"] == "reverse":
            low, high = _other_signal(moment, before[row, -1])
            status = "found" if low <= after[row, -1] <= high else "failed"
            edges = np.tile([[-np.inf], [np.inf]], len(ahead))
            edges[:, -1] = changed[row, -1, CLOSE] * (1 + np.array([low, high]))
            band = _listed(*edges) if forecasts else None
        elif asked["goal"] == "band":
            band = asked["target_band"]
            inside = [_is_inside(each["forecast"], band) for each in (actual, other)]
            status = "already_inside" if inside[0] else "found" if inside[1] else "failed"
        answers.append(
            {
                "goal": asked["goal"],
                "status": status,
                "search": asked["search"],
                "distance": float(np.linalg.norm(moves[row].ravel(), order)),
                "times": list(map(iso, candles.time[-scene.length :].tolist())),
                "forecast_times": list(
                    map(iso, (candles.time[-1] + ahead * candles.timeframe).tolist() * forecasts)
                ),
                "target_band": band,
                "actual": actual,
                "changed": other,
            }
        )
    return answers


def _side(moment: Moment, history: Floats, outputs: Floats) -> Answer:
    forecast = (history[-1, CLOSE] * (1 + outputs)).tolist() if moment.model.unit == "return" else []
    signal = {"score": float(outputs[-1]), "signal": moment.thresholds.direction(outputs[-1])}
    return {**signal, "forecast": forecast, **dict(zip(FIELDS, history.T.tolist(), strict=True))}


def _listed(low: Floats, high: Floats) -> Answer:
    """An open side is null."""
    sides = {"low": low.tolist(), "high": high.tolist()}
    return {name: [each if math.isfinite(each) else None for each in side] for name, side in sides.items()}


def _is_inside(forecast: list[float], band: Answer) -> bool:
    steps = zip(band["low"], forecast, band["high"], strict=True)
    return all((low is None or low <= each) and (high is None or each <= high) for low, each, high in steps)
