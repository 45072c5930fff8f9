"""Joins outside tables to candles, each row from the time that it was published."""

from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from whybt.arrays import Floats, Ints, change
from whybt.errors import InputError
from whybt.market.candles import Candles
from whybt.market.doubts import doubts
from whybt.market.files.table import Notes
from whybt.market.files.timed import TimedRows, read_timed
from whybt.market.outside import CHANGE, ONCHAIN, PUBLISHED, STALE_FROM, Outside, stale_sentences
from whybt.market.settings import DataSettings, TableSettings
from whybt.market.spans import Span
from whybt.market.times import DAY, SECOND, Period, readable
from whybt.paths import user_path

MAX_CELLS = 200_000_000

# Coin Metrics' own record of when a day was complete, in epoch seconds.
_COMPLETED = ("AssetEODCompletionTime", "AssetCompletionTime")
# A day that was completed later than this was computed again, long after its first publication.
_RECOMPUTED = 7 * DAY


@dataclass(frozen=True, eq=False)
class Timeline:
    """A table's newest row from each moment at which that changed. `published` rises."""

    published: Ints
    rows: Outside
    notes: tuple[str, ...]

    def at(self, times: Ints) -> Outside:
        newest = self.published.searchsorted(times, side="right") - 1
        return Outside(self.rows.names, np.where(newest[:, None] < 0, np.nan, self.rows.values[newest]))


def read_timeline(name: str, settings: TableSettings, date_order: str | None) -> Timeline:
    notes = Notes()
    rows = read_timed(settings, date_order, notes)
    time, published = rows.time, _publication(name, rows, settings)
    columns = {key: values for key, values in rows.columns.items() if key not in _COMPLETED}
    # A blank row is no news. Coin Metrics' files end with one, but for its prices at the day's start.
    telling = [
        each for key, each in columns.items() if not (name == ONCHAIN and key.startswith("ReferenceRate"))
    ]
    if not telling or not (filled := np.asarray(~np.isnan(np.array(telling)).all(axis=0))).any():
        raise InputError(f"{settings.file} has no metric. Download it again.")
    values = np.column_stack(list(columns.values()))
    order = np.lexsort((time, published))
    order = order[filled[order]]
    _refuse_conflicts(rows, order, published, values)

    # A revision of an older row, or one that came late, never displaces a newer row.
    newest = order[time[order] == np.maximum.accumulate(time[order])]
    # A change is from the last row of an earlier time, as that stood when it was displaced.
    before = time[newest].searchsorted(time[newest]) - 1
    changes = np.where(before[:, None] < 0, np.nan, change(values[newest], values[newest[before]]))
    named = dict(zip(columns, values[newest].T, strict=True))
    for key, column in zip(columns, changes.T, strict=True):
        named.setdefault(key + CHANGE, column)
    published = published[newest]
    names = (name + PUBLISHED, name + STALE_FROM, *(f"{name}.{key}" for key in named))
    table = np.column_stack([published, _stale_from(published, settings), *named.values()])
    return Timeline(
        published, Outside(names, table), tuple(f"The table {name}: {each}" for each in notes.sentences())
    )


def _publication(name: str, rows: TimedRows, settings: TableSettings) -> Ints:
    if rows.published is None and settings.lag is None:
        raise InputError(
            f"The table {name} does not say when its rows were published, and a guess could leak the future. "
            f'Set data.tables.{name}.lag: "0 hours" if its times are those of publication, "1 day" if a row is '
            "known when its day ends. If a column says when, name it in published."
        )
    times = rows.time if rows.published is None else rows.published
    # The on-chain lag stands in for publication times that a file lacks.
    lag = None if name == ONCHAIN and rows.published is not None else settings.lag
    published = Span.parse(lag or "0 days").after(times)
    if name == ONCHAIN and rows.published is None:
        # Coin Metrics names a day by its start.
        published = published + DAY
        for completed in (rows.columns[key] * SECOND for key in _COMPLETED if key in rows.columns):
            late = (completed > published) & (completed < rows.time + DAY + _RECOMPUTED)
            published = np.where(late, completed, published).astype(np.int64)
    return published


def _stale_from(published: Ints, settings: TableSettings) -> Floats:
    if settings.stale_after:
        return Span.parse(settings.stale_after).after(published).astype(float)
    gaps = np.diff(np.unique(published)).astype(np.float64)
    # Weekends and long months are among the usual gaps.
    usual = float(np.quantile(gaps, 0.9)) if gaps.size else np.nan
    return np.asarray(np.rint(published + 1.5 * usual))


def _refuse_conflicts(rows: TimedRows, order: Ints, published: Ints, values: Floats) -> None:
    repeats = np.flatnonzero((np.diff(rows.time[order]) == 0) & (np.diff(published[order]) == 0))
    for first, second in zip(order[repeats], order[repeats + 1], strict=True):
        if not np.array_equal(values[first], values[second], equal_nan=True):
            origin, lines = rows.table.origin, rows.table.rows
            raise InputError(
                f"{origin.place(int(lines[second]))}: the row of {readable(rows.time[second])} has other values "
                f"on {origin.locate(int(lines[first]))}. Keep one asset in a file, and one row for each time. "
                "Revisions need a column named published."
            )


def joined(
    candles: Candles, settings: DataSettings, *, must_overlap: bool = True
) -> tuple[Candles, tuple[str, ...]]:
    """`candles` with the values of the configured tables, and notes on them."""
    if not settings.outside:
        return candles, ()
    parts, notes, traded = [], [], _traded(candles, settings)
    closes = candles.close_time[traded]
    for name, table in settings.outside.items():
        timeline, file = read_timeline(name, table, settings.date_order), PurePath(table.file).name
        if (cells := len(candles) * len(timeline.rows.names)) > MAX_CELLS:
            raise InputError(
                f"The table {name} would add {cells:,} values to the candles, over the limit of {MAX_CELLS:,}. "
                "Keep fewer columns, or use a longer timeframe."
            )
        parts.append(part := timeline.at(candles.close_time))
        early, stale = np.isnan(part.column(name + PUBLISHED)), part.stale(name, candles.close_time)
        if must_overlap and not (~early & ~stale)[traded].any():
            raise InputError(
                f"The table {name} has no overlap in time with the candles. The rows of {file} were published from "
                f"{readable(timeline.published[0])} to {readable(timeline.published[-1])}, and the candles "
                f"to trade close from {readable(closes[0])} to {readable(closes[-1])}. "
                "Use files that cover the same time."
            )
        notes += [
            f"Joined {file} as the table {name}.",
            *timeline.notes,
            *doubts(name, part, candles, traded),
        ]
        if early.any():
            first = readable(timeline.published[0])
            notes.append(
                f"The table {name} begins at {first}. It is missing on {early.sum():,} candles before, "
                "and a model that selected its features earlier cannot use it until it selects again."
            )
        if (stale := stale[: traded.stop]).any():
            first = readable(candles.close_time[stale.argmax()])
            notes.append(f"The table {name} is stale on {stale.sum():,} candles, first at {first}.")
    names = tuple(name for part in parts for name in part.names)
    return replace(candles, outside=Outside(names, np.hstack([part.values for part in parts]))), tuple(notes)


def _traded(candles: Candles, settings: DataSettings) -> slice:
    """A range with no candles is refused elsewhere, and with a better message."""
    rows = candles.decided_in(settings.wanted(Period(int(candles.time[0]), candles.last_close_time + 1)))
    return rows if rows.stop > rows.start else slice(None)


class Follower:
    """Joins candles as they close. It reads a file again once it has changed, and no fault of one stops it."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings = settings
        self._read: dict[str, tuple[object, Timeline]] = {}

    def join(self, candle: Candles, before: Candles) -> tuple[Candles, list[str]]:
        """`candle` with the outside columns that the candles `before` it have, and any faults of the tables."""
        if not (last := before.outside):
            return candle, []
        values, faults = last.values[-1:].copy(), []
        for name, table in self._settings.outside.items():
            try:
                fresh = self._timeline(name, table).at(candle.close_time)
            except (InputError, OSError) as error:
                # Faults are stored, and runs are shared, so they name no folder.
                cause = str(error).replace(str(user_path(table.file)), PurePath(table.file).name)
                faults.append(f"The table {name} cannot be read, so its last row stays in use. {cause}")
                continue
            # A file that was cut short must not take the run back to an older row.
            if fresh.column(name + PUBLISHED)[0] >= np.nan_to_num(
                last.column(name + PUBLISHED)[-1], nan=-np.inf
            ):
                own = [each for each in last.names if each.startswith((f"{name}.", f"{name}:"))]
                values[0, [last.names.index(each) for each in own]] = [fresh.column(each)[0] for each in own]
                if lost := [each for each in own if each not in fresh.names]:
                    faults.append(f"The table {name} no longer has {lost[0]}, which is missing from now on.")
        candle = replace(candle, outside=Outside(last.names, values))
        return candle, faults + stale_sentences(candle.stale_tables())

    def _timeline(self, name: str, table: TableSettings) -> Timeline:
        status = user_path(table.file).stat()
        version = status.st_mtime_ns, status.st_size, status.st_ino
        if name not in self._read or self._read[name][0] != version:
            self._read[name] = version, read_timeline(name, table, self._settings.date_order)
        return self._read[name][1]
