"""Our alpha search and our full graph, against CausalNex's DAGClassifier."""

from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

import whybt
from benchmarks.timing import report, timed
from whybt.arrays import Floats
from whybt.engine.plan import Plan
from whybt.market.files import read_candles
from whybt.market.times import parse_period
from whybt.signals import causalnex, linear, notears
from whybt.signals.lasso import damped, solve_lasso
from whybt.signals.linear import standardise

MONTHS, ALPHAS = ("2021-03", "2023-03", "2025-03"), (0.03, 0.003, 0.0003)


def compare(file: str) -> None:
    plan = Plan.of(whybt.Config())
    walk, theirs = plan.walk_forward(plan.table(read_candles(file).candles)), causalnex.solver()
    names = walk.table.features.names
    theirs(names[:2], walk.table.values[-50:, :2], np.arange(50) % 2 == 0, [0.1])  # Imports it.
    for month in MONTHS:
        fitted_at = parse_period(month).start
        window = walk.candles.settled_in(plan.config.walk_forward.windows(fitted_at)[0])
        rows, labels, their_times = walk.table.values[window], walk.candles.rose(window), []
        with threadpool_limits(1):
            for alpha in ALPHAS:
                [model], seconds = timed(theirs, names, rows, labels, [alpha])
                their_times.append(seconds)
                ours = [timed(_whole_graph, names, rows, labels, alpha) for _ in range(3)]
                report(
                    f"Full graph for {month}, alpha {alpha}",
                    "one CausalNex fit",
                    median(each[1] for each in ours),
                    seconds,
                )
                standard, penalty = standardise(rows)[0], alpha / (len(names) + 1)
                graphs = ours[0][0], _refitted(standard, _order(model.graph), penalty)
                print(
                    "  objective among the features: whybt {:.6f}, its order refitted {:.6f}".format(
                        *(_objective(standard, each, penalty) for each in graphs)
                    )
                )
            search = median(timed(walk.fit, fitted_at)[1] for _ in range(9))
        report(
            f"50-alpha search and refit for {month}",
            f"50 times the mean of {len(ALPHAS)} CausalNex fits",
            search,
            50 * np.mean(their_times),
        )


def _whole_graph(names, rows, labels, alpha) -> Floats:
    notears.solve(names, rows, labels, [alpha])
    return linear.feature_graph(rows, alpha)


def _order(graph: Floats) -> list[int]:
    """CausalNex's graph is not exactly acyclic. Take next the node whose strongest edge in is the weakest."""
    left, order = list(range(len(graph))), []
    while left:
        order.append(left.pop(int(np.abs(graph[np.ix_(left, left)]).max(axis=0).argmin())))
    return order


def _refitted(rows: Floats, order: list[int], penalty: float) -> Floats:
    """With our exact lasso. Coordinate descent stops short on these features, which would flatter us."""
    gram, graph = rows.T @ rows / len(rows), np.zeros((len(order), len(order)))
    for place, node in enumerate(order):
        penalties = np.where(np.isin(np.arange(len(order)), order[:place]), penalty, np.inf)
        graph[:, node] = solve_lasso(damped(gram), -gram[node], graph[:, node], penalties)
    return graph


def _objective(rows: Floats, graph: Floats, penalty: float) -> float:
    return float(((rows - rows @ graph) ** 2).sum() / (2 * len(rows)) + penalty * np.abs(graph).sum())
