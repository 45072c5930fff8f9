"""The linear part of the Open-filter study, page included, against five of its fits by CausalNex."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import whybt
from benchmarks.timing import race, report
from whybt.engine.plan import Plan
from whybt.market.files import read_candles
from whybt.market.times import parse_period
from whybt.signals import causalnex

# They span the study's months and alphas, on the paper's 15-month window. Most of its windows are longer.
FITS = {"2021-03": 0.1, "2022-03": 0.02, "2023-03": 0.003, "2024-03": 0.0006, "2025-03": 0.0001}


def compare(file: str) -> None:
    plan = Plan.of(whybt.Config())
    table, solve = plan.table(read_candles(file).candles), causalnex.solver()
    names = table.features.names
    solve(names[:2], table.values[-50:, :2], table.candles.rose(slice(0, 50)), [0.1])  # Imports it.

    def theirs() -> None:
        for month, alpha in FITS.items():
            rows = table.candles.settled_in(plan.config.walk_forward.windows(parse_period(month).start)[0])
            solve(names, table.values[rows], table.candles.rose(rows), [alpha])

    with TemporaryDirectory() as out, threadpool_limits(1):
        command = ["reproduce", "open-filter", "--data", file, "--no-lstm", "--out", out, "--overwrite"]
        run = [sys.executable, Path(__file__).parents[1] / "run.py", *command]
        seconds = race(
            lambda: subprocess.run(run, check=True, stdout=subprocess.DEVNULL), theirs, 3, _cpu_time
        )
        fits = json.loads(Path(out, "results.json").read_text())["fits"]
    report(f"The whole command, with {fits:,} fits", "five CausalNex fits", *seconds)


def _cpu_time() -> float:
    """Of this process and its finished children."""
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)
