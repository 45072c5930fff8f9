"""CSV and its kin: find the separator and the header, then let Arrow split the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from whybt.errors import InputError
from whybt.market.files.columns import Heading
from whybt.market.files.table import MAX_ROWS, Column, Notes, Origin, Table, check_size

SEPARATORS = ",;\t| "
_HEAD_LINES = 100
_SMALL = 2**23  # bytes
_SHORTEST_ROW = 20  # bytes
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_NUMBER = re.compile(r"\s*\D?\d[\d.,'\s]*(?:[eE][-+]?\d+|[KMB])?\s*")
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]{2,12}"
_TIME_TYPES = {
    r"\d{9,19}": pa.int64(),
    _ISO: pa.timestamp("us"),
    _ISO + r"(Z|[-+][\d:]+)": pa.timestamp("us", "UTC"),
}


@dataclass(frozen=True)
class _Layout:
    """Rows of `width` fields begin after `start` lines, which take `offset` bytes."""

    name: str
    separator: str
    width: int
    start: int
    offset: int

    def records(self, content: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells. Slow, so only for finding the line of a fault."""
        reader = csv.reader(_lines(content, self.offset), delimiter=self.separator)
        line = self.start + 1
        try:
            for cells in reader:
                yield line, cells
                line = self.start + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.name}, line {line}: {error}. Delete the line.") from None


def read_delimited(name: str, load: Callable[[], bytes], notes: Notes, heading: Heading) -> Table:
    """`load` gives UTF-8 text, and is called again only to find the line of a fault."""
    content = load()
    if len(content) > _SHORTEST_ROW * MAX_ROWS:
        check_size(name, content.count(b"\n") - _HEAD_LINES, MAX_ROWS, "rows or more")
    head = list(islice(_lines(content), _HEAD_LINES))
    if not any(map(str.strip, head)):
        raise InputError(f"{name} is empty. Export or download it again.")
    separator, header, start = _find_header(head, heading.is_header)
    rows = [_split(line, separator) for line in head]
    names = [cell.strip() for cell in rows[header]] if header is not None else None
    width = _usual_width(rows[start:]) or len(names or [""])
    sample = [cells for cells in rows[start:] if len(cells) == width]
    titles = rows[: start if header is None else header]
    notes.count(sum(map(_has_content, titles)), "Skipped {n} line{s} above the table.")
    if names is not None:
        _check_width(f"{name}, line {start}", names, sample, width)
        names = (names + [""] * width)[:width]

    layout = _Layout(name, separator, width, start, len("".join(head[:start]).encode()))
    columns = _read_columns(content, layout, _likely_types(names, sample, width, heading), notes)

    def locate(index: int) -> str:
        lines = (line for line, cells in layout.records(load()) if len(cells) == width)
        return f"line {next(islice(lines, index, None))}"

    header_place = f"{name}, line {start + (header is None)}"
    return Table(Origin(name, locate), names, columns, np.arange(len(columns[0])), header_place)


def _read_columns(content: bytes, layout: _Layout, types: list[object], notes: Notes) -> list[Column]:
    """Parsed straight into `types`, which is twice as fast, or else left as text."""
    name = layout.name
    if b'"' in content and content.count(b'"') % 2:  # Arrow would take the rest of the file for one cell.
        line = next(n for n, text in enumerate(_lines(content), 1) if text.count('"') % 2)
        raise InputError(f"{name}, line {line}: a quotation mark is never closed. Close or remove it.")
    for attempt in (types, [pa.string()] * layout.width):
        with suppress(pa.ArrowInvalid):
            return _split_columns(content, layout, attempt, notes)
    for line, cells in layout.records(content):
        if len(cells) != layout.width and _is_data(cells):
            raise InputError(
                f"{name}, line {line}: {layout.separator.join(cells)[:100]!r} has {len(cells)} fields where "
                f"other rows have {layout.width}. Complete or delete the row; put a value that holds "
                f"{layout.separator!r} in quotes."
            )
    raise InputError(f"{name} is not a table. Save it as CSV, with one row a line.")


def _split_columns(content: bytes, layout: _Layout, types: list[object], notes: Notes) -> list[Column]:
    skipped: list[bool] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        cells = _split(row.text, layout.separator)
        skipped.append(_has_content(cells))
        return "error" if _is_data(cells) else "skip"

    labelled = {str(column): kind for column, kind in enumerate(types)}
    rows = pa.py_buffer(content)[layout.offset :] if layout.offset < len(content) else pa.py_buffer(b"\n")
    # If Python exits while one of Arrow's threads still holds an object of Python's, the process aborts. Only a
    # small file is done with that soon, so its threads get none.
    if small := len(content) < _SMALL:
        rows = pa.scalar(rows.to_pybytes()).as_buffer()
    table = pyarrow.csv.read_csv(
        rows,
        pyarrow.csv.ReadOptions(column_names=list(labelled), use_threads=not small),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=b'"' in content, invalid_row_handler=on_other_width
        ),
        pyarrow.csv.ConvertOptions(column_types=labelled, strings_can_be_null=True, check_utf8=False),
    )
    notes.count(sum(skipped), "Dropped {n} line{s} of text without data.")
    return list(table.columns)


def _likely_types(
    names: list[str] | None, sample: list[list[str]], width: int, heading: Heading
) -> list[object]:
    """Prices and volumes are floats all together or not at all, since they settle a decimal mark together."""
    cells = sample[0] if sample else [""] * width
    values = heading.value_columns(names) if names else {c for c in range(1, width) if ":" not in cells[c]}
    return [
        pa.float64()
        if column in values
        else next((kind for form, kind in _TIME_TYPES.items() if re.fullmatch(form, cell)), pa.string())
        for column, cell in enumerate(cells)
    ]


def _find_header(head: list[str], is_header: Callable[[list[str]], bool]) -> tuple[str, int | None, int]:
    """The separator, the index of the header if there is one, and the index of the line after it."""
    for index, line in enumerate(head):
        for separator in SEPARATORS[:-1]:
            if is_header(_split(line, separator)):
                return separator, index, index + 1

    def numbers_found(separator: str) -> int:
        return sum(_count_numbers(_split(line, separator)) for line in head)

    separator = max(SEPARATORS, key=numbers_found)
    rows = [_split(line, separator) for line in head]
    width = _usual_width(rows)
    start = next((i for i, cells in enumerate(rows) if len(cells) == width and _is_data(cells)), len(rows))
    # Names that are not understood must be refused: guessing at the order of columns could misread them.
    for index in reversed(range(start)):
        if sum(map(bool, rows[index])) >= max(width - 2, 1):
            return separator, index, index + 1
    return separator, None, start


def _check_width(place: str, names: list[str], rows: list[list[str]], width: int) -> None:
    """Rows and header may differ by empty fields at the end, and by nothing else."""
    unnamed = any(_has_content(cells[len(names) :]) for cells in rows)
    if unnamed or _has_content(names[width:]):
        raise InputError(
            f"{place}: the header has {len(names)} fields and the rows below it have {width}. "
            "Name every column, and put numbers that hold the separator in quotes."
        )


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if _is_data(cells))
    return max(widths, key=widths.__getitem__, default=0)


def _lines(content: bytes, offset: int = 0) -> Iterator[str]:
    return (match[0].decode() for match in _LINE.finditer(content, offset))


def _split(line: str, separator: str) -> list[str]:
    cut = line[: csv.field_size_limit()]
    return next(csv.reader(io.StringIO(cut, newline=""), delimiter=separator, skipinitialspace=True), [])


def _has_content(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_data(cells: list[str]) -> bool:
    """Whether a row is a candle or what is left of one, and not a title, a comment or a footer."""
    return _count_numbers(cells) >= 2 or bool(cells and re.match(r"\s*\d[\d/.-]{5}", cells[0]))
