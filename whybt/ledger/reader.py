"""Read-only access to a finished ledger."""

from collections.abc import Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa

from whybt.errors import InputError
from whybt.ledger.location import connect
from whybt.ledger.records import Candle, Event, Header, Market, Record
from whybt.ledger.schema import REVISION, TABLES
from whybt.market.candles import FIELDS, Candles

R = TypeVar("R", bound=Record)

_REVISIONS = sa.table("alembic_version")


class Ledger:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"There is no run at {path}. A run is the --out folder of whybt backtest.")
        self.path = path
        self._engine = connect(path, writable=False)
        [(revision,)] = self._fetch(sa.select(sa.func.max(sa.column("version_num"))).select_from(_REVISIONS))
        if revision != REVISION:
            raise InputError(f"{path} has ledger format {revision}, from a newer whybt. Upgrade to read it.")
        events = TABLES[Event]
        finished = self._fetch(sa.select(events.c.digest).where(events.c.kind == "finished"))
        if not finished:
            raise InputError(
                f"The run at {path} has not finished: it is still running or was interrupted. "
                "If it was interrupted, run it again with --overwrite."
            )
        self.head: str = finished[-1].digest
        self.header, self.market = self.read(Header)[0], self.read(Market)[0]

    def read(self, kind: type[R], *where: sa.ColumnElement[bool], **equal: object) -> list[R]:
        """The records of one kind in the order written, narrowed by conditions or by field values."""
        return self._records(kind, _select(kind).where(*where).filter_by(**equal).order_by("seq"))

    def first(self, kind: type[R], *where: sa.ColumnElement[bool], newest: bool = False) -> R | None:
        query = _select(kind).where(*where).order_by(sa.desc("seq") if newest else "seq").limit(1)
        return next(iter(self._records(kind, query)), None)

    def columns(self, kind: type[Record], *names: str) -> list[Any]:
        """Whole columns as arrays, without a record in memory for each row."""
        table = TABLES[kind]
        types = np.dtype([(name, table.c[name].type.python_type) for name in names])
        rows = np.fromiter(map(tuple, self._fetch(sa.select(*table.c[names]).order_by(table.c.seq))), types)
        return [np.ascontiguousarray(rows[name]) for name in names]

    def candles(self) -> Candles:
        return Candles(self.market.timeframe, *self.columns(Candle, "time", *FIELDS))

    def _records(self, kind: type[R], query: sa.Select[Any]) -> list[R]:
        return list(starmap(kind, self._fetch(query)))

    def _fetch(self, query: sa.Select[Any]) -> Sequence[Any]:
        try:
            with self._engine.connect() as connection:
                return connection.execute(query).all()
        except sa.exc.DatabaseError as error:
            raise InputError(
                f"Cannot read {self.path} ({error.orig}). It is not a whybt ledger, or its run was "
                "interrupted, or the file is damaged."
            ) from None


def _select(kind: Any) -> sa.Select[Any]:
    return sa.select(*TABLES[kind].c[kind._fields])
