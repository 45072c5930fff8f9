"""A network of one hidden layer, fitted with a group penalty that drops whole inputs.

It minimises mean loss + penalty * (the sum over inputs of the length of their first-layer weights) +
RIDGE / 2 * |first layer|^2. The output weights have length 1. Otherwise they could grow to undo the penalty,
and with it a nearly linear network pays just what a linear model pays.

Each step is a damped Newton step in polar form. An input's weights are a length and a direction, so the penalty
is an L1 norm of the lengths, and the step is a lasso with exact zeros. The optimum is a local one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.signals.lasso import solve_lasso
from whybt.signals.logistic import one_thread

RIDGE = 1e-4
TOLERANCE = 1e-7
MOST_STEPS = 400
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-10, 1e6

# Takes scores and targets. Gives the mean loss, and each row's first and second derivative.
Loss = Callable[[Floats, Floats], tuple[float, Floats, Floats]]


def log_loss(scores: Floats, labels: Floats) -> tuple[float, Floats, Floats]:
    chance = 0.5 + 0.5 * np.tanh(0.5 * scores)
    softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
    return float((softplus - labels * scores).mean()), chance - labels, chance * (1 - chance)


def squared_loss(scores: Floats, targets: Floats) -> tuple[float, Floats, Floats]:
    errors = scores - targets
    return float(errors @ errors / (2 * len(errors))), errors, np.ones_like(errors)


class Network(NamedTuple):
    """`first` has a row of weights for each input, and then the biases."""

    first: Floats
    second: Floats
    intercept: float

    @classmethod
    def seeded(cls, inputs: int, hidden: int, seed: int) -> Network:
        first = np.random.default_rng(seed).normal(0, 1 / np.sqrt(inputs), (inputs + 1, hidden))
        # Off centre the units bend, which lets an effect with no slope be found.
        first[-1] = np.linspace(-1, 1, hidden)
        return cls(first, np.full(hidden, hidden**-0.5), 0.0)

    def score(self, rows: Floats) -> Floats:
        return np.asarray(np.tanh(rows @ self.first[:-1] + self.first[-1]) @ self.second + self.intercept)

    def only(self, inputs: Bools) -> Network:
        return self._replace(first=self.first[np.append(inputs, True)])

    def effects(self, rows: Floats) -> Floats:
        """Each input's mean size of slope, with the sign of its mean slope, as in CausalNex."""
        weights = self.first[:-1]
        slopes = (1 - np.tanh(rows @ weights + self.first[-1]) ** 2) @ (weights * self.second).T
        return np.asarray(np.copysign(np.abs(slopes).mean(axis=0), slopes.mean(axis=0)) + 0.0)


def fit_network(
    rows: Floats, targets: Floats, loss: Loss, penalty: float, start: Network, steps: int = MOST_STEPS
) -> Network:
    """Descend from `start` until the optimality conditions hold to `TOLERANCE`, or for at most `steps`."""
    design = np.vstack([rows.T, np.ones(len(rows))])
    with one_thread():
        point, damping = _Point(design, targets, loss, penalty, start), _FIRST_DAMPING
        for _ in range(steps):
            if (step := _Step(point)).error <= TOLERANCE:
                break
            while (moved := step.taken(damping)) is None:
                damping *= 4
                if damping > _MOST_DAMPING:
                    return point.network
            point, damping = moved, max(damping / 3, _LEAST_DAMPING)
    return point.network


class _Point:
    def __init__(self, design: Floats, targets: Floats, loss: Loss, penalty: float, network: Network) -> None:
        self.design, self.targets, self.loss = design, targets, loss
        self.penalty, self.network = penalty, network
        first, second, intercept = network
        self.units, self.lengths = np.tanh(first.T @ design), np.linalg.norm(first[:-1], axis=1)
        mean, slope, bend = loss(second @ self.units + intercept, targets)
        self.slope, self.bend = slope / len(targets), bend / len(targets)
        self.objective = mean + penalty * self.lengths.sum() + RIDGE / 2 * (first**2).sum()

    def at(self, network: Network) -> _Point:
        return _Point(self.design, self.targets, self.loss, self.penalty, network)


class _Step:
    """The objective around a point, over the inputs that are in use or could enter."""

    def __init__(self, point: _Point) -> None:
        self._point, (first, second, _), penalty = point, point.network, point.penalty
        self._gain = 1 - point.units**2
        of_first = point.design @ (self._gain * point.slope).T * second + RIDGE * first
        of_second, pull = point.units @ point.slope, np.linalg.norm(of_first[:-1], axis=1)
        self._inputs: Ints = np.flatnonzero((point.lengths > 0) | (pull > penalty))
        self._rows, self._lengths = np.append(self._inputs, -1), point.lengths[self._inputs]
        self._used = self._lengths > 0
        # An input enters down its gradient.
        self._directions = _unit(np.where(self._used[:, None], first[self._inputs], -of_first[self._inputs]))
        self._polar = self._polar_axes()
        self._gradient = (
            np.concatenate([of_first[self._rows].ravel(), of_second, [point.slope.sum()]]) @ self._polar
        )
        self._penalties = np.zeros_like(self._gradient)
        self._penalties[: len(self._inputs)] = penalty
        self.error = np.abs(self._gradient + self._penalties).max()
        # Turning a direction bends the path, which costs this much.
        turning = penalty / np.where(self._used, self._lengths, penalty)
        turning = np.append(turning, [0, np.maximum(-of_second @ second, 0)])
        curvature = np.concatenate([np.zeros(len(self._inputs)), np.repeat(turning, len(second)), [0]])
        self._hessian = self._polar.T @ self._plain_hessian() @ self._polar + np.diag(curvature)

    def taken(self, damping: float) -> _Point | None:
        """None if the step is not damped enough to lower the objective."""
        hessian = self._hessian + damping * np.eye(len(self._hessian))
        try:
            np.linalg.cholesky(hessian)
        except np.linalg.LinAlgError:
            return None
        (first, second, intercept), count = self._point.network, len(self._inputs)
        start = np.append(self._lengths, np.zeros(len(hessian) - count))
        found = solve_lasso(hessian, self._gradient, start, self._penalties)
        moves = found[count:-1].reshape(-1, len(second))
        turned = self._directions + moves[:count] / np.where(self._used, self._lengths, 1)[:, None]
        first = first.copy()
        first[self._inputs] = found[:count, None] * _unit(turned)
        first[-1] += moves[-2]
        moved = self._point.at(Network(first + 0.0, _unit(second + moves[-1]), intercept + float(found[-1])))
        return moved if moved.objective < self._point.objective else None

    def _polar_axes(self) -> Floats:
        """From the lengths, the turns of the directions, the biases, the output's turn and the intercept."""
        second, count = self._point.network.second, len(self._inputs)
        hidden = len(second)
        size = (count + 2) * hidden + 1
        along, across = np.zeros((size, count)), np.eye(size)
        for place, (direction, used) in enumerate(zip(self._directions, self._used, strict=True)):
            own = slice(place * hidden, (place + 1) * hidden)
            along[own, place] = direction
            across[own, own] = (np.eye(hidden) - np.outer(direction, direction)) * used
        across[-hidden - 1 : -1, -hidden - 1 : -1] -= np.outer(second, second)
        return np.hstack([along, across])

    def _plain_hessian(self) -> Floats:
        """Of the smooth part, over the first layer's rows, the output weights and the intercept."""
        point, second = self._point, self._point.network.second
        design, hidden, root = point.design[self._rows], len(second), np.sqrt(point.bend)
        size = len(design) * hidden
        jacobian = np.empty((size + hidden + 1, len(root)))
        inner = self._gain * second[:, None]
        np.multiply(design[:, None], inner * root, out=jacobian[:size].reshape(len(design), hidden, -1))
        jacobian[size:-1], jacobian[-1] = point.units * root, root
        hessian = jacobian @ jacobian.T
        bends, mixed = -2 * point.units * inner * point.slope, design @ (self._gain * point.slope).T
        for unit in range(hidden):
            own = slice(unit, size, hidden)
            hessian[own, own] += (design * bends[unit]) @ design.T + RIDGE * np.eye(len(design))
            hessian[own, size + unit] += mixed[:, unit]
            hessian[size + unit, own] += mixed[:, unit]
        return np.asarray(hessian)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
