"""Timing that treats both sides alike."""

from collections.abc import Callable
from statistics import median
from time import perf_counter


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
            started = clock()
            job()
            times.append(clock() - started)
    return median(seconds[0]), median(seconds[1])


def report(job: str, peer: str, ours: float, theirs: float) -> None:
    print(f"{job}: whybt {ours:.4g} s, {peer} {theirs:.4g} s, {theirs / ours:,.1f} times as fast")
