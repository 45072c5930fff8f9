"""Appends records to a ledger, as its only writer."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from filelock import FileLock, Timeout

from whybt.errors import InputError
from whybt.ledger.chain import GENESIS, canonical, link
from whybt.ledger.location import Store
from whybt.ledger.records import Event, Record
from whybt.ledger.schema import PAYLOAD_VERSION, REVISION, TABLES, chain_end
from whybt.market.clock import now

_BATCH = 10_000
_ADVISORY_LOCK = int.from_bytes(b"whybt")


class LedgerWriter:
    """Chains records in the order given. None of them is stored before `commit`, and then all are."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self._count, self._head = 0, GENESIS
        self._pending: defaultdict[sa.Table, list[tuple[object, ...]]] = defaultdict(list)
        self._inserts = {table: str(table.insert().compile(connection)) for table in TABLES.values()}

    def is_empty(self) -> bool:
        return not sa.inspect(self.connection).get_table_names()

    def create_tables(self) -> None:
        """They are committed with the first records, so a ledger never exists without its header."""
        config = Config(attributes={"connection": self.connection})
        config.set_main_option("script_location", "whybt.ledger:migrations")
        if self.connection.dialect.name == "sqlite":
            # sqlite3 begins no transaction for a CREATE.
            self.connection.exec_driver_sql("BEGIN")
        command.upgrade(config, REVISION)

    def let_others_read(self) -> None:
        """With a write-ahead log, no reader of a file blocks its writer."""
        if self.connection.dialect.name == "sqlite":
            self.connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            self.connection.exec_driver_sql("PRAGMA synchronous = FULL")

    def continue_chain(self) -> None:
        self._count, self._head = self.connection.execute(chain_end()).one()

    def append(self, record: Record) -> None:
        table, values = TABLES[type(record)], canonical(record)
        self._count += 1
        self._head = link(self._head, table.name, PAYLOAD_VERSION, values)
        self._pending[table].append((self._count, PAYLOAD_VERSION, self._head, *values))
        if self._count % _BATCH == 0:
            self._send()

    def commit(self) -> None:
        self._send()
        self.connection.commit()

    def _send(self) -> None:
        for table, rows in self._pending.items():
            # Rows go to the driver as they are: building a dictionary for each would double the time.
            self.connection.exec_driver_sql(self._inserts[table], rows)
        self._pending.clear()


def refuse_existing(store: Store) -> None:
    if store.path and store.path.exists():
        raise InputError(
            f"{store.path} already exists. Choose another --out, or replace it with --overwrite."
        )


@contextmanager
def replay_ledger(store: Store, *, overwrite: bool = False) -> Iterator[LedgerWriter]:
    """Write a whole run in one transaction, which ends with the record that says it finished.

    A file is built under another name, so a run that it replaces stays whole until then.
    """
    with _file_lock(store), _draft(store, overwrite) as draft, draft.writing() as connection:
        _database_lock(store, connection)
        writer = LedgerWriter(connection)
        if not writer.is_empty():
            raise InputError(
                f"The database at {store} is in use, and is never overwritten. Give an empty one."
            )
        writer.create_tables()
        yield writer
        writer.append(Event(now(), "finished"))
        writer.commit()


@contextmanager
def live_ledger(store: Store) -> Iterator[LedgerWriter]:
    """Open a ledger, new or not, that others may read while it is written."""
    with _file_lock(store):
        if store.path:
            store.path.touch()
        with store.writing() as connection:
            _database_lock(store, connection)
            writer = LedgerWriter(connection)
            try:
                yield writer
            finally:
                if store.path:
                    connection.rollback()
                    if writer.is_empty():
                        store.path.unlink()


@contextmanager
def _draft(store: Store, overwrite: bool) -> Iterator[Store]:
    if not store.path:
        yield store
        return
    if not overwrite:
        refuse_existing(store)
    path = store.path.with_name(f"{store.path.name}.{uuid4().hex[:8]}.partial")
    path.touch()
    try:
        yield Store.file(path)
        # SQLite would play the old run's journal into the new file.
        for leftover in ("-journal", "-wal", "-shm"):
            Path(f"{store.path}{leftover}").unlink(missing_ok=True)
        path.replace(store.path)
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def _file_lock(store: Store) -> Iterator[None]:
    """The system drops this lock, and the database's, when a process dies."""
    if not store.path:
        yield
        return
    lock = FileLock(store.beside("lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise _taken(store) from None
    except OSError as error:
        raise InputError(f"Cannot create {store.path}: {error.strerror} ({error.filename}).") from None
    try:
        yield
    finally:
        lock.release()


def _database_lock(store: Store, connection: sa.Connection) -> None:
    if not store.path and not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_LOCK))):
        raise _taken(store)


def _taken(store: Store) -> InputError:
    return InputError(f"Another process is writing the run at {store}. Stop it, or choose another --out.")
