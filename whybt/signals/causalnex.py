"""CausalNex's DAGClassifier as the solver, as in the paper."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.errors import InputError
from whybt.signals.linear import LinearModel, standardise
from whybt.signals.notears import Solver


def solver() -> Solver:
    if not all(map(find_spec, ("causalnex", "torch", "networkx", "IPython", "pyvis"))):
        raise InputError(
            'solver = "causalnex" needs CausalNex, and no other solver stands in for it. In whybt\'s folder, run: '
            'pip install ".[causalnex]" && pip install --no-deps --ignore-requires-python causalnex==0.12.2'
        )
    return solve


def solve(names: tuple[str, ...], rows: Floats, labels: Bools, alphas: Sequence[float]) -> list[LinearModel]:
    """Weights are kept as CausalNex predicts with them. The edge threshold changes only the graph."""
    import torch
    from causalnex.structure import DAGClassifier

    if labels.all() or not labels.any():
        raise InputError("CausalNex needs both rises and falls to train on, and a window has only one kind.")
    (standard, mean, scale), models = standardise(rows), []
    for alpha in alphas:
        with torch.random.fork_rng(devices=[]):
            fit = DAGClassifier(alpha=float(alpha), threshold=0.0, dependent_target=True, standardize=False)
            fit.fit(standard, labels.astype(int))
        # Entry [i, j] is the signed edge i -> j, and the target is the last node.
        graph = np.array(fit.graph_.graph["structure_learner"].adj_mean_effect, dtype=float)
        intercept = float(fit.intercept_[0])
        models.append(
            LinearModel(names, mean, scale, graph[:-1, -1].copy(), intercept, graph=graph[:-1, :-1])
        )
    return models
