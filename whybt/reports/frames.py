"""A DataFrame as JSON values, or as a table of a page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from whybt.reports.pages import Table

_SHARES = {"share": ".1%", "overlap": ".2f"}


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON values, with the index as columns if it has a name."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    for name in frame.select_dtypes("datetimetz"):
        frame[name] = frame[name].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return [
        {str(name): None if pd.isna(value) else value for name, value in row.items()}
        for row in frame.to_dict("records")
    ]


def table_of(name: str, frame: pd.DataFrame, formats: Mapping[str, str] = _SHARES) -> Table:
    return Table(name, records(frame), formats)
