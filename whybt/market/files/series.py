"""From the rows of one or more files to one series: sorted, unique, possible and evenly spaced."""

import math
from dataclasses import dataclass, replace

import numpy as np

from whybt.arrays import Bools, Floats, Ints
from whybt.errors import InputError
from whybt.market.candles import FIELDS, Candles
from whybt.market.files.rows import Rows
from whybt.market.files.table import Notes
from whybt.market.quality import impossibilities
from whybt.market.times import DAY, HOUR, MINUTE, SECOND, readable, timeframe_name

_DROP = "--set data.drop_impossible=true"
# This many equal gaps in a row are longer candles, not outages.
_EQUAL_GAPS = 12


@dataclass(frozen=True)
class Series:
    """Rows on their way to being candles. `position` counts through the rows of all `parts`."""

    parts: list[Rows]
    position: Ints
    time: Ints
    values: list[Floats]

    @classmethod
    def join(cls, parts: list[Rows]) -> Series:
        """Copies the rows, so that candles never share memory with a caller's DataFrame."""
        if len({part.named_by_close for part in parts}) > 1:
            name = next(part.origin.name for part in parts if part.named_by_close)
            raise InputError(
                f"{name} has only close times and other files have open times. Give it those too."
            )
        time = np.concatenate([part.time for part in parts])
        values = [np.concatenate(field) for field in zip(*(part.values for part in parts), strict=True)]
        return cls(parts, np.arange(len(time)), time, values)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Ints | Bools) -> Series:
        return Series(
            self.parts, self.position[rows], self.time[rows], [field[rows] for field in self.values]
        )

    def place(self, row: int) -> str:
        position = int(self.position[row])
        for part in self.parts:
            if position < len(part.index):
                break
            position -= len(part.index)
        return part.origin.place(int(part.index[position]))

    def describe(self, row: int) -> str:
        return ", ".join(f"{name} {field[row]:.12g}" for name, field in zip(FIELDS, self.values, strict=True))


def without_impossible(series: Series, drop: bool) -> Series:
    faults = impossibilities(*series.values)
    faulty: Bools = np.logical_or.reduce(list(faults.values()))
    if not faulty.any():
        return series
    row = int(faulty.argmax())
    cause = next(cause for cause, found in faults.items() if found[row])
    mixed_up = "Check that the columns are named, or come in the order time, open, high, low, close, volume."
    return _without(series, faulty, drop, f"{cause} ({series.describe(row)})", mixed_up)


def in_order(series: Series, notes: Notes) -> Series:
    steps = np.diff(series.time)
    if (steps >= 0).all():
        return series
    notes.say("Rows were newest first." if (steps <= 0).all() else "Rows were out of order, and were sorted.")
    return series.take(np.argsort(series.time, kind="stable"))


def without_duplicates(series: Series) -> Series:
    """Collapse equal rows of a sorted series, and refuse different rows for one time."""
    repeats = np.flatnonzero(series.time[1:] == series.time[:-1]) + 1
    if not repeats.size:
        return series
    differs = np.any([field[repeats] != field[repeats - 1] for field in series.values], axis=0)
    if differs.any():
        row = int(repeats[differs][0])
        raise InputError(
            f"{series.place(row)}: conflicting duplicates for {readable(series.time[row])}. This row has "
            f"{series.describe(row)}; {series.place(row - 1)} has {series.describe(row - 1)}. Times with a "
            f"conflict: {len(np.unique(series.time[repeats[differs]])):,}. Delete the wrong rows, and keep "
            "one symbol and one timeframe together."
        )
    return series.take(np.delete(np.arange(len(series)), repeats))


def to_candles(series: Series, drop: bool, notes: Notes) -> Candles:
    """Find the timeframe of a sorted, unique series, and name each candle by its open time."""
    timeframe = _timeframe(series)
    series = _without_daylight_saving(series, timeframe, notes)
    phases = series.time % timeframe
    phase = int(phases[0])
    if (phases != phase).any():
        distinct, counts = np.unique(phases, return_counts=True)
        phase = int(distinct[counts.argmax()])
        astray = phases != phase
        cause = (
            f"{readable(series.time[astray][0])} falls between the other {timeframe_name(timeframe)} candles"
        )
        series = _without(series, astray, drop, cause, "Use one timeframe, and UTC times or their offsets.")
    _check_one_timeframe(series, timeframe)

    # 23:59:59.999, 23:59:59 and 23:59 fall one tick short of a boundary, in any time zone.
    boundary = math.gcd(timeframe, 15 * MINUTE)
    tick = next((t for t in (1, SECOND, MINUTE) if 5 * t <= boundary and (phase + t) % boundary == 0), 0)
    if tick or series.parts[0].named_by_close:
        notes.say("Times were at each candle's end, and were moved to its open.")
        return Candles(timeframe, series.time + tick - timeframe, *series.values)
    return Candles(timeframe, series.time, *series.values)


def _timeframe(series: Series) -> int:
    """The shortest of the common steps: gaps can be commoner in a thin market, and strays are rare."""
    if len(series) < 2:
        raise InputError(f"{series.place(0)}: one candle does not tell the timeframe. Give two or more.")
    steps = np.diff(series.time)
    distinct, counts = np.unique(steps, return_counts=True)
    timeframe = int(distinct[counts >= counts.max() / 4][0])
    if timeframe >= 23 * HOUR and timeframe % DAY == 23 * HOUR:  # The day on which clocks went forward.
        timeframe += HOUR
    if timeframe % SECOND or timeframe >= 28 * DAY:
        row = int((steps == timeframe).argmax()) + 1
        raise InputError(
            f"{series.place(row)}: {readable(series.time[row])} comes {timeframe / SECOND:,.12g} s after "
            "the row before. Candles must last whole seconds and less than a month. Export candles such as "
            "1m, 4h or 1d, or check the order of day and month."
        )
    return timeframe


def _without_daylight_saving(series: Series, timeframe: int, notes: Notes) -> Series:
    """Local midnight moves by an hour in UTC. The later hour never shows a candle before it was known."""
    if timeframe < DAY:
        return series
    shift = (series.time - series.time[0] + HOUR) % timeframe
    early = shift != shift.max()
    if not early.any() or (shift[early] != shift.max() - HOUR).any():
        return series
    notes.count(early.sum(), "Moved {n} candle{s} an hour later, to even out daylight saving time.")
    return replace(series, time=series.time + HOUR * early)


def _check_one_timeframe(series: Series, timeframe: int) -> None:
    steps = np.diff(series.time)
    starts = np.flatnonzero(np.diff(steps, prepend=0))
    lengths = np.diff(starts, append=len(steps))
    for row in starts[(steps[starts] > timeframe) & (lengths >= _EQUAL_GAPS)][:1]:
        raise InputError(
            f"{series.place(row)}: from {readable(series.time[row])} rows are "
            f"{timeframe_name(int(steps[row]))} apart, and elsewhere {timeframe_name(timeframe)}. "
            "Keep one timeframe together."
        )


def _without(series: Series, faulty: Bools, drop: bool, cause: str, remedy_if_many: str) -> Series:
    """Drop impossible candles if asked to. When many are impossible, the fault is the file's layout."""
    count = int(faulty.sum())
    many = count > max(len(series) / 4, 2) or count == len(series)
    if drop and not many:
        return series.take(~faulty)
    remedy = f"That is too many for {_DROP}. {remedy_if_many}" if many else f"Correct them, or use {_DROP}."
    raise InputError(
        f"{series.place(int(faulty.argmax()))}: {cause}. "
        f"Impossible candles: {count:,} of {len(series):,}. {remedy}"
    )
