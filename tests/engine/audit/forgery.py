"""Alters a ledger as someone with write access could, with plain SQL."""

import json
import sqlite3
from contextlib import closing, contextmanager
from decimal import Decimal, InvalidOperation
from hashlib import sha256

import whybt
from whybt.engine.journal import tally

OTHER_WORD = {
    **{"buy": "sell", "sell": "buy", "hold": "buy", "signal": "filter_closed", "already_long": "neutral"},
    **{
        "already_flat": "signal",
        "replay": "plugin",
        "plugin": "replay",
        "rehearsal": "replay",
        "paper": "replay",
    },
    **{"halt": "resume", "resume": "halt", "flatten": "halt", "market": "limit", "finished": "stopped"},
}


@contextmanager
def forged(original, folder, *, rebuild):
    """A connection to a copy, without its triggers and keys. With `rebuild`, its chain is made whole afterwards."""
    with closing(sqlite3.connect(original)) as source, closing(sqlite3.connect(":memory:")) as copy:
        source.backup(copy)
        for table in tables(copy):
            types = ", ".join(
                f'"{name}" {kind}' for name, kind in columns(copy, table, 0).items() if name != "seq"
            )
            copy.executescript(
                f"ALTER TABLE {table} RENAME TO old; CREATE TABLE {table} (seq NUMERIC, {types});"
                f"INSERT INTO {table} SELECT * FROM old; DROP TABLE old"
            )
        yield copy
        if rebuild:
            _rebuild(copy)
        copy.commit()
        (folder / "ledger.sqlite").unlink(missing_ok=True)
        copy.execute("VACUUM INTO ?", [str(folder / "ledger.sqlite")])


def retally(folder):
    """A thorough forger also makes the tallies fit."""
    ledger = whybt.Run(folder).ledger
    _, count, fingerprint = tally(ledger.market, ledger.candles())
    with forged(folder / "ledger.sqlite", folder, rebuild=True) as database:
        database.execute("UPDATE tallies SET candles = ?, fingerprint = ?", [count, fingerprint])


def tables(database):
    names = [name for [name] in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return [name for name in names if "digest" in columns(database, name, 0)]


def columns(database, table, first=3):
    return {
        name: kind for _, name, kind, *_ in database.execute(f"PRAGMA table_info({table})").fetchall()[first:]
    }


def other_values(value, kind):
    """Plausible replacements. For JSON, one for each kind of number in it."""
    if value is None:
        return [{"TEXT": "1", "DOUBLE": 1.5}.get(kind, 1)]
    if not isinstance(value, str):
        return [1 - value if kind == "BOOLEAN" else value * 1.003 + 1e-3 if kind == "DOUBLE" else value + 1]
    if value[:1] in "[{":
        return [json.dumps(each, separators=(",", ":")) for each in _altered(json.loads(value))]
    try:
        return [str(Decimal(value) * Decimal("0.99") + Decimal("0.001"))]
    except InvalidOperation:
        return [OTHER_WORD.get(value, value + "x")]


def _altered(document):
    if isinstance(document, bool):
        yield not document
    elif isinstance(document, float):
        yield document * 1.01 + 1e-3
    elif isinstance(document, list) and document:
        yield from ([each, *document[1:]] for each in _altered(document[0]))
    elif isinstance(document, dict):
        for key, value in document.items():
            yield from (document | {key: each} for each in _altered(value))


def _rebuild(database):
    rows = [
        (seq, table, rowid, version, values)
        for table in tables(database)
        for rowid, seq, version, _, *values in database.execute(f"SELECT rowid, * FROM {table}")
    ]
    head, kinds = "0" * 64, {table: list(columns(database, table).values()) for table in tables(database)}
    for seq, (_, table, rowid, version, values) in enumerate(sorted(rows, key=lambda row: row[:3]), start=1):
        values = [
            bool(each) if kind == "BOOLEAN" else each for each, kind in zip(values, kinds[table], strict=True)
        ]
        head = sha256(
            (head + json.dumps([table, version, *values], separators=(",", ":"))).encode()
        ).hexdigest()
        database.execute(f"UPDATE {table} SET seq = ?, digest = ? WHERE rowid = ?", [seq, head, rowid])
