"""Cells of any format as Arrow columns, with the way back to their place in the file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whybt.arrays import Bools, Ints
from whybt.errors import InputError

type Column = Any  # pyarrow.ChunkedArray, which ships no types

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Origin:
    """Where rows came from. `locate` turns a row's index into words such as "line 12", and may be slow."""

    name: str
    locate: Callable[[int], str]

    def place(self, index: int) -> str:
        return f"{self.name}, {self.locate(index)}"


@dataclass(frozen=True)
class Table:
    """`names` is None where there is no header. `rows` holds each row's index in its origin."""

    origin: Origin
    names: list[str] | None
    columns: list[Column]
    rows: Ints
    header_place: str

    def keep(self, wanted: Bools) -> Table:
        if wanted.all():
            return self
        return replace(self, columns=[cells.filter(wanted) for cells in self.columns], rows=self.rows[wanted])

    def label(self, column: int) -> str:
        return (
            f"column {self.names[column]!r}" if self.names and self.names[column] else f"column {column + 1}"
        )

    def refusal(self, column: int, faulty: Bools, cause: str) -> InputError:
        """An error that shows the first faulty cell of `column`, followed by `cause`."""
        row = int(faulty.argmax())
        value = (self.columns[column].slice(row, 1).cast(pa.string())[0].as_py() or "").strip()
        place = self.origin.place(int(self.rows[row]))
        return InputError(f"{place}: {value[:60]!r} in {self.label(column)} {cause}")


@dataclass
class Notes:
    """Sentences for the user. Repeats, as from the files of a folder, merge and their counts add up."""

    _counts: Counter[str] = field(default_factory=Counter)

    def say(self, sentence: str) -> None:
        self._counts[sentence] = 1

    def count(self, number: int | np.integer[Any], template: str) -> None:
        """`template` holds {n} for the number and {s} for a plural ending."""
        if number:
            self._counts[template] += int(number)

    def sentences(self) -> tuple[str, ...]:
        return tuple(
            text.replace("{n}", f"{n:,}").replace("{s}", "s" * (n != 1)) for text, n in self._counts.items()
        )


def check_size(name: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds {size:,} {unit}, over the limit of {limit:,}. "
            "Use a shorter span or a longer timeframe."
        )


def is_text(cells: Column) -> bool:
    return bool(cells.type == pa.string())


def matches(cells: Column, pattern: str) -> Bools:
    """Which text cells hold `pattern`. Missing cells do not."""
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def try_cast(cells: Column, target: object) -> Column | None:
    try:
        cells.slice(0, 64).cast(target)  # A cast that fails still visits every cell, and slowly.
        return cells.cast(target)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None
