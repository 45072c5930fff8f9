"""A table for each kind of record, derived from its fields. Migrations create the same tables."""

from decimal import Decimal
from types import NoneType
from typing import Any, get_args, get_type_hints

import sqlalchemy as sa

from whybt.ledger import records

# The newest migration, and the version of the payloads that are hashed.
REVISION = "0001"
PAYLOAD_VERSION = 1


class Amount(sa.TypeDecorator[Decimal]):
    """A decimal kept as text, since SQLite would round a number to a float."""

    impl = sa.Text
    cache_ok = True

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


_COLUMN_TYPES: dict[Any, Any] = {int: sa.BigInteger, float: sa.Double, bool: sa.Boolean, Decimal: Amount}

metadata = sa.MetaData()


def _table(name: str, record: type, *unique: str) -> tuple[type, sa.Table]:
    columns = []
    for field, hint in get_type_hints(record).items():
        optional = NoneType in get_args(hint)
        column_type = _COLUMN_TYPES.get(get_args(hint)[0] if optional else hint, sa.Text)
        columns.append(sa.Column(field, column_type, nullable=optional))
    return record, sa.Table(
        name,
        metadata,
        sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        *columns,
        *([sa.UniqueConstraint(*unique, name=f"{name}_key")] if unique else []),
    )


TABLES = dict(
    [
        _table("headers", records.Header),
        _table("markets", records.Market, "symbol"),
        _table("candles", records.Candle, "symbol", "time"),
        _table("joined", records.Joined, "symbol", "time"),
        _table("models", records.StoredModel, "symbol", "id"),
        _table("model_states", records.ModelState, "symbol", "hash"),
        _table("decisions", records.Decision, "symbol", "decided_at"),
        _table("orders", records.Order, "id"),
        _table("fills", records.Fill, "id"),
        _table("unfilled", records.Unfilled, "order_id"),
        _table("restatements", records.Restatement),
        _table("explanations", records.Explanation, "symbol", "decided_at", "name"),
        _table("tallies", records.Tally),
        _table("events", records.Event),
    ]
)

_AMOUNTS = {
    kind: [place for place, name in enumerate(kind._fields) if isinstance(table.c[name].type, Amount)]  # type: ignore[attr-defined]
    for kind, table in TABLES.items()
}

# Outside the chain: how other processes reach a running bot, and how it shows that it is alive.
COMMANDS = sa.Table(
    "commands",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("arguments", sa.Text, nullable=False),
)
HEARTBEAT = sa.Table(
    "heartbeat", metadata, sa.Column("at", sa.BigInteger, nullable=False), sa.Column("trouble", sa.Text)
)


def chain_end() -> sa.Executable:
    """A query for the seq and digest of the newest record."""
    newest = (
        sa.select(each.c.seq, each.c.digest).order_by(each.c.seq.desc()).limit(1) for each in TABLES.values()
    )
    return sa.union_all(*(sa.select(each.subquery()) for each in newest)).order_by(sa.desc("seq")).limit(1)


def from_stored(kind: Any, values: list[Any]) -> records.Record:
    for place in _AMOUNTS[kind]:
        values[place] = None if values[place] is None else Decimal(values[place])
    record: records.Record = kind(*values)
    return record
