"""A DataFrame as a table or as JSON."""

from typing import TYPE_CHECKING

from whybt.reports.terminal import print_json, say

if TYPE_CHECKING:
    import pandas as pd


def show_frame(frame: pd.DataFrame, as_json: bool) -> None:
    from whybt.reports.frames import records, table_of

    if as_json:
        print_json(records(frame))
    elif len(frame):
        say(table_of("", frame).text())
