"""The linear part of the Open-filter study and the default robustness run, against five CausalNex fits."""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

import whybt
from benchmarks.timing import WHYBT, finish, report, timed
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

    def five_fits() -> None:
        for month, alpha in FITS.items():
            rows = table.candles.settled_in(plan.config.walk_forward.windows(parse_period(month).start)[0])
            solve(names, table.values[rows], table.candles.rose(rows), [alpha])

    with TemporaryDirectory() as out, threadpool_limits(1):
        study = [*WHYBT, "reproduce", "open-filter", "--data", file, "--no-lstm", "--out", out, "--overwrite"]
        jobs = (finish, *study), (finish, *WHYBT, "robustness", "--data", file), (five_fits,)
        rounds = [[timed(*job)[1] for job in jobs] for _ in range(3)]
        fits = json.loads(Path(out, "results.json").read_text())["fits"]
    reproducing, judging, theirs = map(median, zip(*rounds, strict=True))
    report(
        f"whybt reproduce open-filter with {fits:,} fits, CPU time",
        "five CausalNex fits",
        reproducing,
        theirs,
    )
    report("whybt robustness on every month of the file, CPU time", "five CausalNex fits", judging, theirs)
