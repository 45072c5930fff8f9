"""Entries as a table, and as JSON Lines, CSV or Parquet."""

from collections.abc import Iterator
from itertools import batched
from typing import TYPE_CHECKING, BinaryIO, Literal

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry, decision_entries, each_trade
from whybt.ledger.reader import Ledger

if TYPE_CHECKING:
    import pandas as pd

What = Literal["trades", "decisions"]
Format = Literal["jsonl", "csv", "parquet"]

# So that a run without trades still gives a table with the columns that scripts rely on.
_TRADE_COLUMNS = """
    id symbol synthetic decided_at action reason score signal filter_open close account_value level volatility share
    filled_at side fee_currency price quantity value fee other_fees cash_after position_after order_id order_kind
    order_price parent_order_id client_id receipt model shap what_if edges edges_note custom failed
""".split()  # noqa: SIM905
_ROWS_AT_ONCE = 4096
_TIMES = ("decided_at", "filled_at")
_OPTIONAL_NUMBERS = ["score", "level", "volatility", "share", "order_price"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def frame(ledger: Ledger, what: What) -> pd.DataFrame:
    """One row for each entry. Times are UTC timestamps, and explanations stay nested."""
    return _with_times(_table(_entries(ledger, what)))


def export(ledger: Ledger, what: What, file_format: Format, stream: BinaryIO) -> None:
    entries = _entries(ledger, what)
    if file_format == "jsonl":
        stream.writelines(f"{compact_json(entry)}\n".encode() for entry in entries)
        return
    table = _table(map(_flatten, entries) if what == "trades" else entries)
    if file_format == "parquet":
        stream.write(_with_times(table).to_parquet(index=False))
    else:
        for name in table.select_dtypes(exclude=["number", "bool"]):
            table[name] = table[name].map(as_text)
        table.to_csv(stream, index=False, lineterminator="\n")


def _entries(ledger: Ledger, what: What) -> Iterator[Entry]:
    return each_trade(ledger) if what == "trades" else decision_entries(ledger)


def _table(entries: Iterator[Entry]) -> pd.DataFrame:
    import pandas as pd

    # In parts, since dictionaries take ten times the memory of columns.
    parts = [pd.DataFrame(list(some)) for some in batched(entries, _ROWS_AT_ONCE, strict=False)]
    table = (
        pd.concat(parts, ignore_index=True).infer_objects() if parts else pd.DataFrame(columns=_TRADE_COLUMNS)
    )
    return table.astype(dict.fromkeys(table.columns.intersection(_OPTIONAL_NUMBERS), float))


def _with_times(table: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    for name in table.columns.intersection(list(_TIMES)):
        table[name] = pd.to_datetime(table[name], utc=True, format="ISO8601")
    return table


def _flatten(entry: Entry, prefix: str = "") -> Entry:
    """Nested keys joined by dots. A band becomes two columns; lists and users' own answers, JSON text."""
    flat: Entry = {}
    for key, value in entry.items():
        if key in ("close_band", "same_again"):
            value = dict(zip(("low", "high"), value, strict=True))
        if key in ("edges", "custom", "failed", "receipt", "counterfactual") or isinstance(value, list):
            flat[prefix + key] = compact_json(value)
        elif isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def as_text(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
