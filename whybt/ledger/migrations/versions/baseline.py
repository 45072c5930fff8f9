"""The first ledger format."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Boolean, Double, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create("headers", (), mode=Text, created_at=BigInteger, settings=Text, versions=Text)
    _create(
        "markets",
        ("symbol",),
        symbol=Text,
        timeframe=BigInteger,
        trades_from=BigInteger,
        trades_until=BigInteger,
        source=Text,
        synthetic=Boolean,
        notes=Text,
    )
    _create(
        "candles",
        ("symbol", "time"),
        symbol=Text,
        time=BigInteger,
        **dict.fromkeys(("open", "high", "low", "close", "volume"), Double),
    )
    _create(
        "models",
        ("symbol", "id"),
        ("validation_return",),
        symbol=Text,
        id=BigInteger,
        hash=Text,
        **dict.fromkeys(
            ("decides_from", "decides_until", "trained_from", "trained_until", "rows"), BigInteger
        ),
        alpha=Double,
        validation_return=Double,
        state=Text,
    )
    _create(
        "decisions",
        ("symbol", "decided_at"),
        symbol=Text,
        decided_at=BigInteger,
        model_id=BigInteger,
        score=Double,
        filter_open=Boolean,
        action=Text,
        reason=Text,
    )
    _create(
        "orders",
        ("id",),
        ("quantity", "spend"),
        symbol=Text,
        id=BigInteger,
        decided_at=BigInteger,
        **dict.fromkeys(("side", "quantity", "spend"), Text),
    )
    _create(
        "fills",
        ("id",),
        symbol=Text,
        **dict.fromkeys(("id", "order_id", "filled_at"), BigInteger),
        **dict.fromkeys(("price", "quantity", "value", "fee", "fee_currency"), Text),
        cash_after=Text,
        position_after=Text,
    )
    _create("unfilled", ("order_id",), symbol=Text, order_id=BigInteger, cause=Text)
    _create(
        "explanations",
        ("symbol", "decided_at", "name"),
        ("content", "error"),
        symbol=Text,
        decided_at=BigInteger,
        **dict.fromkeys(("name", "content", "error"), Text),
    )
    _create("events", (), at=BigInteger, kind=Text)


def _create(table: str, unique: tuple[str, ...], optional: tuple[str, ...] = (), /, **columns: Any) -> None:
    op.create_table(
        table,
        sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("digest", Text, nullable=False),
        *(sa.Column(name, kind, nullable=name in optional) for name, kind in columns.items()),
        *([sa.UniqueConstraint(*unique, name=f"{table}_key")] if unique else []),
    )
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
            "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        )
