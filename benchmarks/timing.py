"""Timing that treats both sides alike."""

import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

WHYBT = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
# A child inherits its parent's peak memory, so each job is started by a small process that reports on it.
_PEAK = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e6)
sys.exit(code)
"""


def race(
    ours: Callable[[], object],
    theirs: Callable[[], object],
    rounds: int,
    clock: Callable[[], float] = perf_counter,
) -> tuple[float, float]:
    """Median seconds of each. They take turns, so a busy spell on the machine slows both."""
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(rounds):
        for job, times in zip((ours, theirs), seconds, strict=True):
            times.append(timed(job, clock=clock)[1])
    return median(seconds[0]), median(seconds[1])


def cpu_time() -> float:
    """Of this process and its finished children."""
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)


def timed(job, *arguments, clock: Callable[[], float] = cpu_time):
    """What the job gives, and its seconds."""
    started = clock()
    return job(*arguments), clock() - started


def finish(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)}\n{done.stderr}")
    return done.stdout


def peak_megabytes(*command: str) -> float:
    return float(finish(sys.executable, "-c", _PEAK, *command))


def report(job: str, peer: str, ours: float, theirs: float) -> None:
    print(f"{job}: whybt {ours:.4g} s, {peer} {theirs:.4g} s, {theirs / ours:,.1f} times as fast", flush=True)
