"""Rank-biased overlap, from Webber, Moffat and Zobel, "A similarity measure for indefinite rankings"."""

from collections.abc import Hashable, Sequence

from whybt.errors import InputError

PERSISTENCE = 0.9
DEPTH = 10


def rank_biased_overlap(
    first: Sequence[Hashable], second: Sequence[Hashable], persistence: float = PERSISTENCE
) -> float:
    """How alike two rankings are, most of all at their tops: 1 if they are equal, 0 if they share nothing.

    It is the mean share of items that their first d have in common, with depth d weighted by `persistence` to the
    power of d. Beyond a ranking's end, its agreement is taken to go on as it was (the extrapolated form).
    """
    if not 0 < persistence < 1:
        raise InputError(f"The persistence lies between 0 and 1, and {persistence} does not.")
    short, long = sorted((first, second), key=len)
    if len(set(short)) < len(short) or len(set(long)) < len(long):
        raise InputError("A ranking holds each item once. Remove the repeats.")
    if not short:
        return float(not long)
    at_end = len(set(short) & set(long[: len(short)])) / len(short)
    agreements = [
        (len(set(short[:depth]) & set(long[:depth])) + at_end * max(depth - len(short), 0)) / depth
        for depth in range(1, len(long) + 1)
    ]
    return _weighted(agreements, persistence)


def by_chance(items: int, persistence: float = PERSISTENCE) -> float:
    """The mean overlap of the tops of two random rankings of so many items. With few items it is high."""
    return _weighted([depth / items for depth in range(1, min(items, DEPTH) + 1)], persistence)


def _weighted(agreements: Sequence[float], persistence: float) -> float:
    seen = sum((1 - persistence) * persistence**above * each for above, each in enumerate(agreements))
    return min(1.0, seen + persistence ** len(agreements) * agreements[-1])
