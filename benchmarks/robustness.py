"""The whole default robustness command, imports and all, against five CausalNex fits."""

import subprocess
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

import whybt
from benchmarks.timing import race, report
from whybt.engine.plan import Plan
from whybt.market.files import read_candles
from whybt.market.times import parse_period
from whybt.signals import causalnex

ALPHAS = (0.03, 0.01, 0.003, 0.001, 0.0003)


def compare(file: str) -> None:
    plan, solve = Plan.of(whybt.Config()), causalnex.solver()
    table = plan.table(read_candles(file).candles)
    window = table.candles.settled_in(plan.config.walk_forward.windows(parse_period("2023-03").start)[0])
    names, rows, labels = table.features.names, table.values[window], table.candles.rose(window)
    solve(names[:2], rows[:50, :2], labels[:50], [0.1])  # Imports it.
    command = [sys.executable, str(Path(__file__).parents[1] / "run.py"), "robustness", "--data", file]

    def theirs() -> None:
        with threadpool_limits(1):
            solve(names, rows, labels, ALPHAS)

    seconds = race(lambda: subprocess.run(command, check=True, capture_output=True), theirs, rounds=3)
    report("whybt robustness on every month of the file", "five CausalNex fits", *seconds)
