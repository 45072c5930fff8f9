"""Read-only access to a ledger, also while a paper run is writing it."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa

from whybt.errors import InputError
from whybt.ledger.location import Store, first_line
from whybt.ledger.records import Candle, Header, Market, Record
from whybt.ledger.schema import REVISION, TABLES, chain_end
from whybt.market.candles import FIELDS, Candles
from whybt.market.times import Period

R = TypeVar("R", bound=Record)

_REVISIONS = sa.table("alembic_version", sa.column("version_num"))
_IDENTITY = sa.select(TABLES[Market].c.digest).order_by("seq").limit(1)


class Ledger:
    def __init__(self, store: Store) -> None:
        if store.path and not store.path.is_file():
            if any(store.path.parent.glob(f"{store.path.name}.*.partial")):
                raise InputError(f"The run at {store} has not finished: it is running, or was interrupted.")
            raise InputError(f"There is no run at {store}. A run is the --out of whybt backtest or paper.")
        self.store, self._engine = store, store.engine(writable=False)
        self._identity: str | None = None
        revisions = [row.version_num for row in self.fetch(sa.select(_REVISIONS))]
        if revisions != [REVISION]:
            raise InputError(
                f"The run at {store} has ledger format {revisions}, from a newer whybt. Upgrade."
            )
        self.header, self.market = self.read(Header)[0], self.read(Market)[0]
        self._identity = self.fetch(_IDENTITY)[0].digest

    def head(self) -> str:
        """The digest of the newest record."""
        return str(self.fetch(chain_end())[0].digest)

    def trading(self) -> Period:
        """From the first decision time to the last close that the run has seen."""
        newest = self.first(Candle, newest=True)
        last_close = newest.time + self.market.timeframe if newest else self.market.trades_from
        finished = self.header.mode == "replay" and self.market.trades_until
        return Period(self.market.trades_from, finished or max(last_close, self.market.trades_from))

    def read(self, kind: type[R], *where: sa.ColumnElement[bool], **equal: object) -> list[R]:
        """The records of one kind in the order written, narrowed by conditions or by field values."""
        return list(starmap(kind, self.fetch(_select(kind).where(*where).filter_by(**equal).order_by("seq"))))

    def first(self, kind: type[R], *where: sa.ColumnElement[bool], newest: bool = False) -> R | None:
        query = _select(kind).where(*where).order_by(sa.desc("seq") if newest else "seq").limit(1)
        return next(starmap(kind, self.fetch(query)), None)

    def in_order(self, *kinds: type[Record]) -> Iterator[Record]:
        """The records of several kinds as they were written."""

        def numbered(connection: sa.Connection, kind: Any) -> Iterator[tuple[int, Record]]:
            query = _select(kind).add_columns(TABLES[kind].c.seq).order_by("seq")
            return ((row[-1], kind(*row[:-1])) for row in connection.execute(query))

        with self._reading() as connection:
            for _, record in heapq.merge(*(numbered(connection, kind) for kind in kinds)):
                yield record

    def columns(self, kind: type[Record], *names: str) -> list[Any]:
        """Whole columns as arrays, without a record in memory for each row."""
        table = TABLES[kind]
        types = np.dtype([(name, table.c[name].type.python_type) for name in names])
        with self._reading() as connection:
            rows = np.fromiter(
                map(tuple, connection.execute(sa.select(*table.c[names]).order_by("seq"))), types
            )
        return [np.ascontiguousarray(rows[name]) for name in names]

    def candles(self) -> Candles:
        return Candles(self.market.timeframe, *self.columns(Candle, "time", *FIELDS))

    def fetch(self, query: sa.Executable) -> Sequence[Any]:
        with self._reading() as connection:
            return connection.execute(query).all()

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                if self._identity and connection.scalar(_IDENTITY) != self._identity:
                    raise InputError(f"The run at {self.store} was replaced by another. Open it again.")
                yield connection
        except sa.exc.DBAPIError as error:
            raise InputError(
                f"Cannot read the run at {self.store} ({first_line(error)}). It is out of reach, not a "
                "whybt ledger, or damaged."
            ) from None


def _select(kind: Any) -> sa.Select[Any]:
    return sa.select(*TABLES[kind].c[kind._fields])
