"""SHAP values of any scoring function, with whole features as the players."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import comb
from typing import Any

import numpy as np

from whybt.arrays import Bools, Floats

Score = Callable[[Floats], Floats]
Background = Callable[[], Floats]

_PERMUTATIONS = 6
# Up to here, all coalitions cost about as much as the sampler's.
MOST_EXACT = 8
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Attribution:
    """`base_value` plus `values`, one for each feature, is the score.

    `typical` is each feature's mean in the background, and `errors` the standard errors of sampled values.
    `extra` is stored with them.
    """

    method: str
    base_value: float
    values: Floats
    typical: Floats
    errors: Floats | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)


def typical(background: Floats) -> Floats:
    """Each feature's mean on the deciding candles. One that is always missing has NaN."""
    rows = background[:, -1] if background.ndim == 3 else background
    return np.asarray(np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan))


def sampled(score: Score, one: Floats, background: Floats) -> Attribution:
    """Interventional values: exact for a few features, and otherwise by shap's permutation sampler."""

    def worth(coalitions: Bools) -> Floats:
        """The mean score with each coalition's features from `one`, and the others from the background."""
        masks = coalitions.reshape(len(coalitions), *[1] * one.ndim, -1).astype(bool)
        parts = np.array_split(masks, min(len(masks), 1 + len(masks) * background.size // _CELLS_AT_ONCE))
        mixed = (np.where(part, one, background) for part in parts)
        scores = [score(each.reshape(len(each) * len(background), *one.shape)) for each in mixed]
        return np.asarray(np.concatenate(scores).reshape(len(masks), -1).mean(axis=1))

    players = one.shape[-1]
    if not players:
        return Attribution("constant", float(score(one[None])[0]), np.empty(0), np.empty(0))
    if players <= MOST_EXACT:
        return Attribution("all coalitions, exact", *_enumerated(worth, players), typical(background))
    base_value, values, errors = _permuted(worth, players)
    return Attribution("shap's PermutationExplainer", base_value, values, typical(background), errors)


def roughly_sampled(score: Score, rough: Score, one: Floats, background: Floats) -> Attribution:
    """`sampled` on `rough`, a quicker `score` that rounds more, and corrected so that the sum is exact.

    The rounding is spread over the values by their size, so a feature without effect keeps its zero.
    """
    found, total = sampled(rough, one, background), float(score(one[None])[0])
    if not (sizes := np.abs(found.values)).any():
        return replace(found, base_value=total)
    base_value = float(score(background).mean())
    rounding = total - base_value - found.values.sum()
    return replace(found, base_value=base_value, values=found.values + rounding * sizes / sizes.sum())


def _enumerated(worth: Callable[[Bools], Floats], players: int) -> tuple[float, Floats]:
    coalitions = (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)
    worths, sizes = worth(coalitions), coalitions.sum(axis=1)
    weights = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    values = np.empty(players)
    for player in range(players):
        without = np.flatnonzero(~coalitions[:, player])
        values[player] = weights[sizes[without]] @ (worths[without + 2**player] - worths[without])
    return float(worths[0]), values


def _permuted(worth: Callable[[Bools], Floats], players: int) -> tuple[float, Floats, Floats]:
    import shap

    # shap seeds and draws from numpy's global generator, which is the user's.
    users_state = np.random.get_state()  # noqa: NPY002
    try:
        explainer = shap.PermutationExplainer(worth, lambda mask, _: (mask[None].copy(),), seed=0)
        evaluations = _PERMUTATIONS * (2 * players + 1)
        found = explainer(
            np.ones((1, players)),
            max_evals=evaluations,
            batch_size=evaluations,
            error_bounds=True,
            silent=True,
        )
    finally:
        np.random.set_state(users_state)  # noqa: NPY002
    # Each order is walked there and back, and the two walks are not independent.
    return float(found.base_values[0]), found.values[0], found.error_std[0] / np.sqrt(_PERMUTATIONS)
