"""Formats whose cells have types: DataFrames, Parquet, Feather and JSON."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset

from whybt.errors import InputError
from whybt.market.files.columns import is_header
from whybt.market.files.table import MAX_ROWS, Column, Origin, Table, check_size


def read_frame(name: str, frame: pd.DataFrame, unit: str = "row") -> Table:
    """Times may be in the index. Columns that are only numbered count as having no header."""
    check_size(name, len(frame), MAX_ROWS, "rows")
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    labels = [[str(label) for label in level] for level in levels]
    names = next(filter(is_header, labels), labels[0])
    values = [frame.iloc[:, column] for column in range(frame.shape[1])]
    index = frame.index.to_frame(index=False)
    # Row numbers, also after filtering or shuffling, lie far below any epoch time.
    if frame.index.name is None and frame.index.dtype.kind in "iu" and not (frame.index > 10**8).any():
        index = pd.DataFrame()
    columns = [_column(series) for series in (*(series for _, series in index.items()), *values)]
    if names == [str(column) for column in range(len(names))]:
        return _table(name, None, columns, unit)
    return _table(
        name, [label if isinstance(label, str) else "index" for label in index] + names, columns, unit
    )


def read_arrow(name: str, content: bytes) -> Table:
    kind = pyarrow.dataset.ParquetFileFormat if content[:4] == b"PAR1" else pyarrow.dataset.IpcFileFormat
    try:
        file = kind().make_fragment(pa.py_buffer(content))
        check_size(name, file.count_rows(), MAX_ROWS, "rows")
        return read_frame(name, file.to_table().to_pandas())
    except pa.ArrowException as error:
        raise InputError(f"{name} is not valid Parquet or Feather: {error}. Save it again.") from None


def read_json(name: str, text: str) -> Table:
    """Rows as lists or objects, or an object of columns; bare, inside an envelope, or one a line."""
    try:
        return read_frame(name, _candles_in(name, _parse_json(text)), "item")
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg}) at "
            f"{text[error.pos : error.pos + 20]!r}. Correct it, or export the file again."
        ) from None
    except ValueError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f"{name} holds no table of candles. Write a list of [time, open, high, low, close, volume], "
            "or of objects with those keys."
        ) from None


def _parse_json(text: str) -> object:
    decoder, next_value = json.JSONDecoder(), re.compile(r"\S")
    documents: list[object] = []
    position = 0
    while start := next_value.search(text, position):
        document, position = decoder.raw_decode(text, start.start())
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _candles_in(name: str, document: Any) -> pd.DataFrame:
    if isinstance(document, list):
        for item, row in enumerate(document, 1):
            if isinstance(row, list) and len(row) != len(document[0]):
                raise InputError(
                    f"{name}, item {item}: {str(row)[:100]} has {len(row)} values where the first item has "
                    f"{len(document[0])}. Complete or delete it."
                )
        return pd.DataFrame(document)
    if {"columns", "data"} <= document.keys():
        return pd.DataFrame(document["data"], index=document.get("index"), columns=document["columns"])
    inner: dict[str, Any] = {
        key: value for key, value in document.items() if isinstance(value, list | dict) and value
    }
    if is_header(list(inner)):
        return pd.DataFrame(inner)
    if all(isinstance(value, dict) and is_header(list(value)) for value in inner.values()) and len(inner) > 1:
        return pd.DataFrame.from_dict(inner, orient="index")
    # Whatever else holds lists of rows would be another symbol or timeframe.
    tables: list[Any] = [v for v in inner.values() if isinstance(v, list) and isinstance(v[0], list | dict)]
    (only,) = tables or [max(inner.values(), key=len)]
    return _candles_in(name, only)


def _column(series: pd.Series[Any]) -> Column:
    """Numbers and times keep their type. Everything else becomes text."""
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if series.dtype.kind in "iufM":
        return pa.table([series], ["values"]).column(0)
    return pa.table([series.astype("str")], ["values"]).column(0).cast(pa.string())


def _table(name: str, names: list[str] | None, columns: list[Column], unit: str) -> Table:
    rows = np.arange(len(columns[0]) if columns else 0)
    return Table(Origin(name, lambda index: f"{unit} {index + 1}"), names, columns, rows, name)
