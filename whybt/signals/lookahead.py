"""Finds features that see the future, or that depend on where the history starts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.times import readable
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.own_features import OwnFeature
from whybt.signals.table import FeatureTable

_GUARD_CANDLES, _GUARD_CUTS = 1000, 12


class Finding(NamedTuple):
    """`candle` is the open time of the first candle that shows it. A note is no fault."""

    subject: str
    kind: Literal["look_ahead", "warm_up", "not_repeatable", "note"]
    candle: int
    detail: str

    def __str__(self) -> str:
        return f"{self.subject}: its value on the candle of {readable(self.candle)} {self.detail}."


def refuse_leaks(table: FeatureTable) -> None:
    """A short check of a user's own features, which every run makes."""
    own, length = table.features.own, table.warm_up + _GUARD_CANDLES
    # The newest candles are the ones that are traded, and the oldest show what is filled backward.
    parts = [table.candles[:length], table.candles[-length:]][: 1 + (len(table.candles) > length)]
    for candles in parts if own else ():
        sample = FeatureTable.of(FeatureSet(own), candles)
        for finding in look_ahead(sample, _GUARD_CUTS):
            raise InputError(
                f"A feature looks ahead. {finding} Make it use only that candle and earlier ones."
            )
        for finding in stepwise(sample, 3):
            raise InputError(f"A feature cannot be computed a candle at a time. {finding}")


def futures(candles: Candles, cut: int) -> Iterator[tuple[str, Candles]]:
    """The first `cut` candles, with no future and with another one."""
    yield "are cut off", candles[:cut]
    later = candles[np.arange(len(candles) - 1, cut - 1, -1)]
    # Far enough to pass every extreme so far, upward for some cuts and downward for others.
    factor = 2 * candles.high.max() / candles.low.min()
    moved = {name: column * factor ** (-1) ** cut for name, column in later.columns.items()}
    yield "change", candles[:cut].followed_by(replace(later, time=candles.time[cut:], **moved))


def look_ahead(table: FeatureTable, cuts: int) -> list[Finding]:
    """Each feature whose past changes with its future, at the earliest candle found."""
    candles, found = table.candles, dict[str, Finding]()
    for cut in _cuts(len(candles), cuts):
        for how, variant in futures(candles, cut):
            try:
                rows = table.features.compute(variant)[0][:cut]
            except InputError:
                continue  # A formula may refuse a series this short.
            for name, row in _first_differences(table, rows, slice(0, cut)):
                if name not in found or candles.time[row] < found[name].candle:
                    detail = f"changes when the candles from {readable(candles.time[cut])} on {how}"
                    found[name] = Finding(name, "look_ahead", int(candles.time[row]), detail)
    return list(found.values())


def stepwise(table: FeatureTable, steps: int) -> list[Finding]:
    """Each feature whose value a candle at a time, as on paper and in what-if bands, is not its bulk value."""
    candles, stream, found = table.candles, FeatureStream(table.features), dict[str, Finding]()
    if table.warm_up + 2 > len(candles):
        return []
    for row in np.linspace(table.warm_up + 1, len(candles) - 1, steps).astype(int).tolist():
        for copies in (1, 2):
            rows = stream.peek(candles[:row], candles[np.full(copies, row)], table.features.names)
            for name, _ in _first_differences(table, rows[-1:], slice(row, row + 1)):
                window = getattr(table.features.sources[name], "window", None)
                detail = (
                    f"needs more than its window of {window} candles"
                    if window
                    else "differs when computed alone"
                )
                found.setdefault(name, Finding(name, "warm_up", int(candles.time[row]), detail))
    return list(found.values())


def start_dependence(table: FeatureTable) -> list[Finding]:
    """Drop the first candles. A feature must forget that in time, unless it is declared cumulative."""
    candles, skipped = table.candles, len(table.candles) // 4 + 1
    later, findings = FeatureTable.of(table.features, candles[skipped:]), []
    first = skipped + later.warm_up
    differs = _differs(table, later.values[later.warm_up :], slice(first, None), tolerance=1e-4)
    for column in np.flatnonzero(differs.any(axis=0)).tolist():
        name, rows = table.features.names[column], first + np.flatnonzero(differs[:, column])
        settles = rows[-1] < first + 0.8 * len(differs)
        detail = f"changes when the history starts at {readable(candles.time[skipped])}, and "
        detail += f"settles after {rows[-1] - skipped + 1:,} candles" if settles else "never settles"
        declared = table.features.described[name].cumulative
        if declared:
            detail += ", as is declared"
        elif not settles and isinstance(table.features.sources[name], OwnFeature):
            detail += ". If that is meant, declare it with @whybt.feature(cumulative=True)"
        findings.append(
            Finding(name, "note" if settles or declared else "warm_up", int(candles.time[rows[0]]), detail)
        )
    return findings


def _cuts(count: int, cuts: int) -> list[int]:
    """Some near the start, where gaps are filled backward, and the rest at random."""
    if count < 2:
        return []
    early = np.geomspace(1, count - 1, cuts // 3).astype(int)
    return sorted({*early.tolist(), *np.random.default_rng(0).integers(1, count, cuts - len(early)).tolist()})


def _differs(table: FeatureTable, other: Floats, rows: slice, tolerance: float = 1e-7) -> Bools:
    """Rounding is no difference: a rolling sum's last digits depend on where it began."""
    known = np.nan_to_num(table.values[min(table.warm_up, len(table.values) - 1) :])
    room = tolerance * known.std(axis=0) + 1e-12 * np.abs(known).max(axis=0)
    return np.asarray(~np.isclose(other, table.values[rows], rtol=0, atol=room, equal_nan=True))


def _first_differences(table: FeatureTable, other: Floats, rows: slice) -> Iterator[tuple[str, int]]:
    differs = _differs(table, other, rows)
    for column in np.flatnonzero(differs.any(axis=0)).tolist():
        yield table.features.names[column], rows.start + int(differs[:, column].argmax())
