"""Entries as a table, and as JSON Lines, CSV or Parquet."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO, Literal

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry, decision_entries, trade_entries
from whybt.ledger.reader import Ledger

if TYPE_CHECKING:
    import pandas as pd

What = Literal["trades", "decisions"]
Format = Literal["jsonl", "csv", "parquet"]

# So that a run without trades still gives a table with the columns that scripts rely on.
_TRADE_COLUMNS = (
    *(
        "id",
        "symbol",
        "synthetic",
        "decided_at",
        "action",
        "reason",
        "score",
        "signal",
        "filter_open",
        "close",
    ),
    *(
        "account_value",
        "level",
        "volatility",
        "share",
        "filled_at",
        "side",
        "fee_currency",
        "price",
        "quantity",
    ),
    *("value", "fee", "other_fees", "cash_after", "position_after", "order_id", "order_kind", "order_price"),
    *("parent_order_id", "client_id", "receipt", "model", "shap", "what_if", "edges", "edges_note", "custom"),
    "failed",
)
_TIMES = ("decided_at", "filled_at")
_OPTIONAL_NUMBERS = ["score", "level", "volatility", "share", "order_price"]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def frame(ledger: Ledger, what: What) -> "pd.DataFrame":
    """One row for each entry. Times are UTC timestamps, and explanations stay nested."""
    return _table(list(_entries(ledger, what)), parse_times=True)


def export(ledger: Ledger, what: What, file_format: Format, stream: BinaryIO) -> None:
    entries = _entries(ledger, what)
    if file_format == "jsonl":
        stream.writelines(f"{compact_json(entry)}\n".encode() for entry in entries)
    elif file_format == "parquet":
        stream.write(_table(list(map(_flatten, entries)), parse_times=True).to_parquet(index=False))
    else:
        rows = [{key: as_text(value) for key, value in _flatten(entry).items()} for entry in entries]
        stream.write(_table(rows, parse_times=False).to_csv(index=False, lineterminator="\n").encode())


def _entries(ledger: Ledger, what: What) -> Iterable[Entry]:
    return trade_entries(ledger) if what == "trades" else decision_entries(ledger)


def _table(entries: list[Entry], *, parse_times: bool) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(entries, columns=None if entries else list(_TRADE_COLUMNS))
    for name in table.columns.intersection(list(_TIMES)) if parse_times else ():
        table[name] = pd.to_datetime(table[name], utc=True, format="ISO8601")
    return table.astype(dict.fromkeys(table.columns.intersection(_OPTIONAL_NUMBERS), float))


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
