"""Creates a ledger and appends records to it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from whybt.errors import InputError
from whybt.ledger.chain import GENESIS, canonical, link
from whybt.ledger.location import connect
from whybt.ledger.records import Event, Record
from whybt.ledger.schema import PAYLOAD_VERSION, REVISION, TABLES

_BATCH = 10_000


def now() -> int:
    return time.time_ns() // 1_000_000


class LedgerWriter:
    """Chains records in the order given, and commits them in batches."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._count, self._head = 0, GENESIS
        self._pending: defaultdict[sa.Table, list[tuple[object, ...]]] = defaultdict(list)

    def append(self, record: Record) -> None:
        table, values = TABLES[type(record)], canonical(record)
        self._count += 1
        self._head = link(self._head, table.name, PAYLOAD_VERSION, values)
        self._pending[table].append((self._count, PAYLOAD_VERSION, self._head, *values))
        if self._count % _BATCH == 0:
            self.commit()

    def commit(self) -> None:
        for table, rows in self._pending.items():
            # Rows go to the driver as they are: building a dictionary for each would double the time.
            self._connection.exec_driver_sql(str(table.insert().compile(self._connection)), rows)
        self._connection.commit()
        self._pending.clear()


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another --out, or replace it with --overwrite.")


@contextmanager
def new_ledger(path: Path, *, overwrite: bool = False) -> Iterator[LedgerWriter]:
    """Write a whole run. Its last record says that it finished, and is written only if the block ends well.

    A run that is replaced stays whole until the new one has finished.
    """
    replacing = overwrite and path.exists()
    target = path.with_name(f"{path.name}.{uuid4().hex[:8]}.partial") if replacing else path
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(exist_ok=False)
    except OSError as error:
        refuse_existing(target)
        raise InputError(f"Cannot create {path}: {error.strerror} ({error.filename}).") from None
    try:
        with connect(target, writable=True).connect() as connection:
            _create_tables(connection)
            writer = LedgerWriter(connection)
            yield writer
            writer.append(Event(now(), "finished"))
            writer.commit()
    except BaseException as error:
        target.unlink()
        if isinstance(error, sa.exc.OperationalError):
            raise InputError(f"Cannot write {path}: {error.orig}.") from None
        raise
    if replacing:
        # A killed run can leave a journal, which SQLite would play into the new file.
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        target.replace(path)


def _create_tables(connection: sa.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "whybt.ledger:migrations")
    # sqlite3 would otherwise commit, and wait for the disk, after each table.
    connection.exec_driver_sql("BEGIN")
    command.upgrade(config, REVISION)
    connection.commit()
