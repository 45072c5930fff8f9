"""A fit-heavy sweep on two workers against one, beside two independent processes. Whole commands are timed."""

import os
import subprocess
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import whybt
from benchmarks.timing import WHYBT

# Each window is a model of its own. The halves are about equally much work.
WINDOWS = [f"{months} months" for months in range(3, 27)]
ROUNDS = 3
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def compare(file: str) -> None:
    ways = {
        "one worker": [(WINDOWS, 1)],
        "two workers": [(WINDOWS, 2)],
        "two independent processes, each with half": [(WINDOWS[::2], 1), (WINDOWS[1::2], 1)],
    }
    rounds = [{name: _timed(file, commands) for name, commands in ways.items()} for _ in range(ROUNDS)]
    seconds = {name: median(each[name][0] for each in rounds) for name in ways}
    assert all(returns == rounds[0]["one worker"][1] for each in rounds for _, returns in each.values())
    print(f"A sweep of {len(WINDOWS)} training windows on 60 months, with equal results:")
    for name, taken in seconds.items():
        print(f"  {name}: {taken:.1f} s, {seconds['one worker'] / taken:.2f} times as fast as one worker")


def _timed(file: str, commands: list[tuple[list[str], int]]) -> tuple[float, dict[str, float]]:
    """The seconds until all commands have ended, and each window's return."""
    base = [*WHYBT, "sweep", "--data", file, "--start", "2020-10", "--end", "2025-09"]
    with TemporaryDirectory() as folder:
        started, outs = perf_counter(), [f"{folder}/{place}" for place in range(len(commands))]
        processes = [
            subprocess.Popen(
                [
                    *base,
                    f"--vary=walk_forward.train={','.join(windows)}",
                    f"--workers={workers}",
                    f"--out={out}",
                ],
                stdout=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
            )
            for (windows, workers), out in zip(commands, outs, strict=True)
        ]
        assert not any([process.wait() for process in processes])  # noqa: C419
        taken = perf_counter() - started
        rows = [row for out in outs for row in whybt.Sweep(out).summary()["rows"]]
    return taken, {row["settings"]["walk_forward.train"]: row["total_return"] for row in rows}
