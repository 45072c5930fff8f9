"""The first ledger format."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Boolean, Double, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    if _on_postgresql():
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql "
            "AS $$ BEGIN RAISE 'the ledger is append-only'; END $$"
        )
    _create("headers", (), mode=Text, created_at=BigInteger, versions=Text)
    _create(
        "markets",
        ("symbol",),
        ("trades_until",),
        symbol=Text,
        timeframe=BigInteger,
        trades_from=BigInteger,
        trades_until=BigInteger,
        source=Text,
        synthetic=Boolean,
        **dict.fromkeys(("notes", "rules", "settings", "features", "outside"), Text),
    )
    _create(
        "candles",
        ("symbol", "time"),
        symbol=Text,
        time=BigInteger,
        **dict.fromkeys(("open", "high", "low", "close", "volume"), Double),
    )
    _create("joined", ("symbol", "time"), symbol=Text, time=BigInteger, numbers=Text)
    _create(
        "models",
        ("symbol", "id"),
        symbol=Text,
        id=BigInteger,
        hash=Text,
        **dict.fromkeys(
            ("decides_from", "decides_until", "trained_from", "trained_until", "rows"), BigInteger
        ),
        details=Text,
        edges=Text,
    )
    _create("model_states", ("symbol", "hash"), symbol=Text, hash=Text, state=Text)
    _create(
        "decisions",
        ("symbol", "decided_at"),
        ("model_id", "score", "volatility", "level", "share"),
        symbol=Text,
        decided_at=BigInteger,
        model_id=BigInteger,
        score=Double,
        filter_open=Boolean,
        volatility=Double,
        action=Text,
        reason=Text,
        **dict.fromkeys(("close", "value", "level", "share"), Double),
    )
    _create(
        "orders",
        ("id",),
        ("quantity", "spend", "client_id", "other_cash", "other_position", "price", "parent_id"),
        symbol=Text,
        id=BigInteger,
        decided_at=BigInteger,
        **dict.fromkeys(("side", "quantity", "spend", "client_id", "other_cash", "other_position"), Text),
        kind=Text,
        price=Text,
        parent_id=BigInteger,
    )
    _create(
        "fills",
        ("id",),
        ("receipt",),
        symbol=Text,
        **dict.fromkeys(("id", "order_id", "filled_at"), BigInteger),
        **dict.fromkeys(("side", "price", "quantity", "value", "fee", "fee_currency"), Text),
        **dict.fromkeys(("cash_after", "position_after", "other_fees", "receipt"), Text),
    )
    _create("unfilled", ("order_id",), ("detail",), symbol=Text, order_id=BigInteger, cause=Text, detail=Text)
    _create(
        "restatements",
        (),
        symbol=Text,
        at=BigInteger,
        **dict.fromkeys(("cause", "cash_after", "position_after", "written_off"), Text),
    )
    _create(
        "explanations",
        ("symbol", "decided_at", "name"),
        ("content", "error"),
        symbol=Text,
        decided_at=BigInteger,
        **dict.fromkeys(("name", "content", "error"), Text),
    )
    _create("tallies", (), symbol=Text, candles=BigInteger, fingerprint=Text)
    _create(
        "events",
        (),
        ("command_id", "detail", "symbol"),
        at=BigInteger,
        kind=Text,
        command_id=BigInteger,
        detail=Text,
        symbol=Text,
    )
    op.create_table(
        "commands",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", Text, nullable=False),
        sa.Column("arguments", Text, nullable=False),
    )
    op.create_table("heartbeat", sa.Column("at", BigInteger, nullable=False), sa.Column("trouble", Text))


def _create(table: str, unique: tuple[str, ...], optional: tuple[str, ...] = (), /, **columns: Any) -> None:
    op.create_table(
        table,
        sa.Column("seq", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("digest", Text, nullable=False),
        *(sa.Column(name, kind, nullable=name in optional) for name, kind in columns.items()),
        *([sa.UniqueConstraint(*unique, name=f"{table}_key")] if unique else []),
    )
    if _on_postgresql():
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION refuse_change()"
        )
        return
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} "
            "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        )


def _on_postgresql() -> bool:
    return op.get_bind().dialect.name == "postgresql"
