"""CSV and its kin: find the separator and the header, then let Arrow split the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from whybt.errors import InputError
from whybt.market.files.columns import is_header
from whybt.market.files.table import MAX_ROWS, Notes, Origin, Table, check_size

SEPARATORS = ",;\t| "
_HEAD_LINES = 100
_HEAD_CHARACTERS = 2**18
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_NUMBER = re.compile(r"\s*\D?\d[\d.,'\s]*(?:[eE][-+]?\d+|[KMB])?\s*")


def read_delimited(name: str, load: Callable[[], str], notes: Notes) -> Table:
    """Every cell as text. `load` is called again only to find the line of a fault."""
    text = load()
    check_size(name, text.count("\n") - _HEAD_LINES, MAX_ROWS, "rows or more")
    head = list(islice(_lines(text[:_HEAD_CHARACTERS]), _HEAD_LINES))
    if not any(map(str.strip, head)):
        raise InputError(f"{name} is empty. Export or download it again.")
    separator, header, start = _layout(head)
    rows = [_split(line, separator) for line in head]
    names = [cell.strip() for cell in rows[header]] if header is not None else None
    width = _usual_width(rows[start:]) or len(names or rows[0])
    titles = rows[: start if header is None else header]
    notes.count(sum(map(_has_content, titles)), "Skipped {n} line{s} above the table.")
    if names is not None:
        _check_width(f"{name}, line {start}", names, rows[start:], width)
        names = (names + [""] * width)[:width]

    def records() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(islice(_lines(load()), start, None), delimiter=separator)
        line = start + 1
        try:
            for cells in reader:
                yield line, cells
                line = start + reader.line_num + 1
        except csv.Error:
            yield line, ["0"] * width

    def locate(index: int) -> str:
        return f"line {next(islice((n for n, cells in records() if len(cells) == width), index, None))}"

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        cells = _split(row.text, separator)
        notes.count(_has_content(cells), "Dropped {n} line{s} of text without a candle.")
        return "error" if _is_data(cells) else "skip"

    quoted = '"' in text
    if quoted and text.count('"') % 2:  # Arrow would take the rest of the file for one cell.
        line = next(n for n, each in enumerate(_lines(text), 1) if each.count('"') % 2)
        raise InputError(f"{name}, line {line}: a quotation mark is never closed. Close or remove it.")
    if not text.endswith("\n"):
        text += "\n"
    body = pa.py_buffer(text.encode()).slice(len("".join(head[:start]).encode()))
    del text
    labels = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            body if body.size else pa.py_buffer(b"\n"),
            pyarrow.csv.ReadOptions(column_names=labels),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=on_other_width
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(labels, pa.string()), strings_can_be_null=True, check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        for line, cells in records():
            if len(cells) != width and _is_data(cells):
                raise InputError(
                    f"{name}, line {line}: {separator.join(cells)[:100]!r} has {len(cells)} fields where "
                    f"other rows have {width}. Complete or delete the row; put a value that holds "
                    f"{separator!r} in quotes."
                ) from None
        raise InputError(f"{name} is not a table of candles: {error}. Save it as CSV.") from None
    header_place = f"{name}, line {start + (header is None)}"
    return Table(Origin(name, locate), names, table.columns, np.arange(len(table)), header_place)


def _layout(head: list[str]) -> tuple[str, int | None, int]:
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
    unnamed = any(_has_content(cells[len(names) :]) for cells in rows if len(cells) == width)
    if unnamed or _has_content(names[width:]):
        raise InputError(
            f"{place}: the header has {len(names)} fields and the rows below it have {width}. "
            "Name every column, and put numbers that hold the separator in quotes."
        )


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if _is_data(cells))
    return max(widths, key=widths.__getitem__, default=0)


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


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
