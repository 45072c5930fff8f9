"""Commands to a paper run, and its heartbeat. Only the run itself writes to the chain."""

import json
from typing import NamedTuple

import sqlalchemy as sa

from whybt.jsontext import compact_json
from whybt.ledger.location import Store
from whybt.ledger.reader import Ledger
from whybt.ledger.records import CommandName
from whybt.ledger.schema import COMMANDS, HEARTBEAT

_AFTER = sa.select(COMMANDS).where(COMMANDS.c.id > sa.bindparam("after")).order_by(COMMANDS.c.id)


class Command(NamedTuple):
    id: int
    name: CommandName
    arguments: dict[str, str]


class Heartbeat(NamedTuple):
    """`at` is by the real clock. `trouble` is a fault that has lasted."""

    at: int
    trouble: str | None


def post_command(store: Store, name: CommandName, **arguments: str) -> int:
    with store.writing() as connection, connection.begin():
        if not store.path:
            # Ids must become visible in order, or the run would pass one by.
            connection.exec_driver_sql("LOCK TABLE commands IN EXCLUSIVE MODE")
        insert = COMMANDS.insert().values(name=name, arguments=compact_json(arguments))
        return int(connection.execute(insert.returning(COMMANDS.c.id)).scalar_one())


def commands_after(connection: sa.Connection, last_id: int) -> list[Command]:
    rows = connection.execute(_AFTER, {"after": last_id})
    return [Command(row.id, row.name, json.loads(row.arguments)) for row in rows]


def beat(connection: sa.Connection, heartbeat: Heartbeat) -> None:
    connection.execute(HEARTBEAT.delete())
    connection.execute(HEARTBEAT.insert().values(heartbeat._asdict()))


def last_beat(ledger: Ledger) -> Heartbeat | None:
    return next((Heartbeat(*row) for row in ledger.fetch(sa.select(HEARTBEAT))), None)
