"""Numbers in any common spelling, as correctly rounded floats. A missing one is NaN."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whybt.arrays import Bools, Floats
from whybt.market.files.table import Column, Table, is_text, matches, try_cast

_SPACES = "'\u2019 \u00a0\u202f\u2009"
_PADDING = f'{_SPACES}\t"$€£¥₩₹'
_MISSING = pa.array(["", "-", "--", "\u2013", "\u2014", "null", "none", "nan", "na", "n/a", "#n/a"])
_EXPONENTS = {"k": "e3", "m": "e6", "b": "e9", "t": "e12"}
_OTHER_MARK = {".": ",", ",": "."}


def parse_numbers(table: Table, columns: list[int]) -> dict[int, Floats]:
    """Each column settles its own decimal mark. One that cannot (1,234) follows the others."""
    for column in columns:
        if pa.types.is_timestamp(table.columns[column].type):
            raise table.refusal(
                column, np.array([True]), "is a time, not a number. Check the columns' order."
            )
    parsed = {column: _plain(table.columns[column]) for column in columns}
    if any(numbers is None for numbers in parsed.values()):
        texts = {column: _tidy(table.columns[column]) for column in columns if is_text(table.columns[column])}
        marks = {column: _fitting_marks(table, column, cells) for column, cells in texts.items()}
        settled = {fitting for fitting in marks.values() if len(fitting) == 1}
        for column, cells in texts.items():
            mark = marks[column]
            if len(mark) > 1 and len(settled) == 1:
                (mark,) = settled
            elif len(mark) > 1 and (unclear := matches(cells, ",")).any():
                raise table.refusal(
                    column,
                    unclear,
                    "could have a decimal comma or a thousands comma, and no other number settles it. "
                    "Save the numbers with a decimal point and no thousands separator.",
                )
            parsed[column] = _convert(cells, mark[0])
    return {column: np.asarray(numbers) for column, numbers in parsed.items()}


def _plain(cells: Column) -> Column | None:
    return try_cast(cells, pa.float64()) if is_text(cells) else cells.cast(pa.float64(), safe=False)


def _tidy(cells: Column) -> Column:
    cells = pc.ascii_lower(pc.utf8_trim(pc.replace_substring(cells, "\u2212", "-"), _PADDING))
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def _fits(cells: Column, mark: str) -> Bools:
    group = f"[{_OTHER_MARK[mark]}{_SPACES}]"
    indian = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{indian})"
    pattern = rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+|[{_SPACES}]?[kmbt])?$"
    return matches(cells.fill_null("0"), pattern)


def _fitting_marks(table: Table, column: int, cells: Column) -> str:
    """The decimal marks under which every cell is a number."""
    fits = {mark: _fits(cells, mark) for mark in _OTHER_MARK}
    if fitting := "".join(mark for mark in fits if fits[mark].all()):
        return fitting
    usual = max(fits, key=lambda mark: fits[mark].sum())
    if (unreadable := ~fits["."] & ~fits[","]).any():
        raise table.refusal(column, unreadable, "is not a number. Correct it, or delete the row.")
    cause = f"does not have the decimal mark {usual!r} of the other rows. Write all numbers in one way."
    raise table.refusal(column, ~fits[usual], cause)


def _convert(cells: Column, mark: str) -> Column:
    cells = pc.replace_substring(pc.replace_substring(cells, _OTHER_MARK[mark], ""), ",", ".")
    if (numbers := _plain(cells)) is not None:
        return numbers
    # 60.58K becomes 60.58e3, since multiplying by 1000 would round a second time.
    for suffix, exponent in _EXPONENTS.items():
        cells = pc.replace_substring(cells, suffix, exponent)
    return pc.replace_substring_regex(cells, f"[{_SPACES}]", "").cast(pa.float64())
