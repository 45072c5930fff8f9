"""NOTEARS-MLP and lagged edges, against CausalNex's DAGClassifier with a hidden layer and its DYNOTEARS."""

from functools import partial
from statistics import median
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import race, report, timed
from whybt.market.files import read_candles
from whybt.market.times import parse_period
from whybt.signals import causalnex
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.dag import penalty_of
from whybt.signals.dynotears import Dynotears
from whybt.signals.features import FeatureSet
from whybt.signals.linear import standardise
from whybt.signals.mlp.provider import NotearsMlp
from whybt.signals.schedule import Schedule
from whybt.signals.search import AlphaSearch
from whybt.signals.table import FeatureTable

MONTH, ALPHAS, HIDDEN, LAGS = "2023-03", (0.1, 0.01), 5, 2


def compare(file: str) -> None:
    causalnex.solver()  # Says how to install it.
    import torch
    from causalnex.structure import DAGClassifier
    from causalnex.structure.dynotears import from_numpy_dynamic

    table = FeatureTable.of(FeatureSet(OPEN_FILTER_FEATURES), read_candles(file).candles)
    window = table.candles.settled_in(Schedule().windows(parse_period(MONTH).start)[0])
    mlp = NotearsMlp(OPEN_FILTER_FEATURES, AlphaSearch(), HIDDEN)
    lagged = Dynotears(OPEN_FILTER_FEATURES, AlphaSearch(), LAGS)
    labels, windows = table.candles.rose(window), table.inputs(lagged.layout, window)
    now, *earlier = (standardise(windows[:, -1 - lag])[0] for lag in range(LAGS + 1))
    torch.manual_seed(0)
    for alpha in ALPHAS:
        network = DAGClassifier(
            alpha=alpha, hidden_layer_units=[HIDDEN], dependent_target=True, standardize=False
        )
        penalty = penalty_of(alpha, len(OPEN_FILTER_FEATURES))
        peers = (
            (mlp, "DAGClassifier", partial(network.fit, now, labels.astype(int))),
            (
                lagged,
                "from_numpy_dynamic",
                partial(from_numpy_dynamic, now, np.hstack(earlier), penalty, penalty),
            ),
        )
        for provider, peer, theirs in peers:
            inputs, name = table.inputs(provider.layout, window), f"{type(provider).__name__}, alpha {alpha}"
            with threadpool_limits(1):
                graph, seconds = race(
                    partial(_whole_graph, provider, inputs, labels, alpha), theirs, 1, process_time
                )
                target = median(timed(provider.solve, inputs, labels, [alpha])[1] for _ in range(5))
            report(f"{name}, the whole graph", peer, graph, seconds)
            report(f"{name}, the target's edges", peer, target, seconds)


def _whole_graph(provider, inputs, labels, alpha) -> None:
    [model] = provider.solve(inputs, labels, [alpha])
    provider.labelled(model, {"alpha": alpha}).feature_edges(inputs)
