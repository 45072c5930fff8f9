"""Read-only access to a ledger, also while a paper run is writing it."""

import heapq
import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import sqlalchemy as sa

from whybt.errors import InputError, suggest
from whybt.ledger.location import LEDGER_FILE, Store, first_line
from whybt.ledger.records import Candle, Header, Joined, Market, Record
from whybt.ledger.schema import REVISION, TABLES, Amount, chain_end
from whybt.market.candles import FIELDS, Candles
from whybt.market.outside import Outside
from whybt.market.times import Period
from whybt.signals.catalogue import Feature

_REVISIONS = sa.table("alembic_version", sa.column("version_num"))
_IDENTITY = sa.select(TABLES[Market].c.digest).order_by("seq").limit(1)


class DamagedError(InputError):
    """A ledger has no chain to follow."""


class Ledger:
    """A whole run, or through `of`, one of its symbols."""

    def __init__(self, store: Store) -> None:
        if store.path and not store.path.is_file():
            if any(store.path.parent.glob(f"{store.path.name}.*.partial")):
                raise InputError(f"The run at {store} has not finished: it is running, or was interrupted.")
            raise InputError(f"There is no run at {store}. {_runs_near(store.path.parent)}")
        self.store, self._engine = store, store.engine(writable=False)
        self._identity: str | None = None
        revisions = [row.version_num for row in self.fetch(sa.select(_REVISIONS))]
        if revisions != [REVISION]:
            raise InputError(
                f"The run at {store} has ledger format {revisions}, from a newer whybt. Upgrade."
            )
        self._symbol: str | None = None
        headers, self.markets = self.read(Header), self.read(Market)
        if not headers or not self.markets:
            raise DamagedError(
                f"The run at {store} is damaged: it has no {'market' if headers else 'header'}."
            )
        self.header = headers[0]
        self._identity = self.fetch(_IDENTITY)[0].digest

    @property
    def market(self) -> Market:
        if len(self.markets) > 1:
            symbols = ", ".join(each.symbol for each in self.markets)
            raise InputError(f"This run has several symbols. Choose one of {symbols} with --symbol.")
        return self.markets[0]

    @property
    def synthetic(self) -> bool:
        return any(each.synthetic for each in self.markets)

    def of(self, symbol: str) -> Ledger:
        view = copy(self)
        view.markets = [each for each in self.markets if each.symbol == symbol.upper()]
        if not view.markets:
            raise InputError(
                f"This run has no {symbol}. {suggest(symbol, (each.symbol for each in self.markets))}"
            )
        view._symbol = view.market.symbol
        return view

    def by_symbol(self) -> list[Ledger]:
        return [self.of(each.symbol) for each in self.markets] if len(self.markets) > 1 else [self]

    def features(self) -> dict[str, Feature]:
        """The description of each feature, as it was when the run was made."""
        return {
            each["name"]: Feature(**each) for market in self.markets for each in json.loads(market.features)
        }

    def scope(self, kind: type[Record]) -> sa.ColumnElement[bool]:
        """The condition for this view's records of a kind."""
        columns = TABLES[kind].c
        if not self._symbol or "symbol" not in columns:
            return sa.true()
        return sa.or_(
            columns.symbol == self._symbol,
            columns.symbol.is_(None) if columns.symbol.nullable else sa.false(),
        )

    def head(self) -> str:
        """The digest of the newest record."""
        return str(self.fetch(chain_end())[0].digest)

    def trading(self) -> Period:
        """From the first decision time to the last close that the run has seen."""
        newest = self.first(Candle, newest=True)
        last_close = newest.time + self.market.timeframe if newest else self.market.trades_from
        finished = self.header.mode in ("replay", "plugin") and self.market.trades_until
        return Period(self.market.trades_from, finished or max(last_close, self.market.trades_from))

    def read[R: Record](self, kind: type[R], /, *where: sa.ColumnElement[bool], **equal: object) -> list[R]:
        """The records of one kind in the order written, narrowed by conditions or by field values."""
        return list(
            starmap(kind, self.fetch(self._select(kind).where(*where).filter_by(**equal).order_by("seq")))
        )

    def first[R: Record](
        self, kind: type[R], *where: sa.ColumnElement[bool], newest: bool = False
    ) -> R | None:
        query = self._select(kind).where(*where).order_by(sa.desc("seq") if newest else "seq").limit(1)
        return next(starmap(kind, self.fetch(query)), None)

    def in_order(
        self, *kinds: type[Record], where: Mapping[type[Record], sa.ColumnElement[bool]] | None = None
    ) -> Generator[Record]:
        """The records of several kinds as they were written. `where` narrows some of the kinds."""

        def numbered(connection: sa.Connection, kind: Any) -> Iterator[tuple[int, Record]]:
            query = self._select(kind).add_columns(TABLES[kind].c.seq).order_by("seq")
            query = query.where(where[kind]) if where and kind in where else query
            return ((row[-1], kind(*row[:-1])) for row in connection.execute(query))

        with self._reading() as connection:
            for _, record in heapq.merge(*(numbered(connection, kind) for kind in kinds)):
                yield record

    def links(self) -> Iterator[tuple[int, int, str, type[Record], list[Any]]]:
        """The seq, version, digest, kind and hashed values of each record, up to the newest one at the start."""

        def of_kind(connection: sa.Connection, kind: type[Record], last: int) -> Iterator[Any]:
            table = TABLES[kind]
            # Amounts stay the text that was hashed.
            columns = [
                sa.type_coerce(each, sa.Text) if isinstance(each.type, Amount) else each for each in table.c
            ]
            rows = connection.execute(sa.select(*columns).where(table.c.seq <= last).order_by(table.c.seq))
            return ((seq, version, digest, kind, values) for seq, version, digest, *values in rows)

        with self._reading() as connection:
            for table in TABLES.values():
                odd = sa.or_(table.c.seq.is_(None), table.c.seq != sa.cast(table.c.seq, sa.Double))
                if connection.execute(sa.select(table.c.seq).where(odd)).first():
                    raise DamagedError(
                        f"The run at {self.store} is damaged: a row of {table.name} has no number."
                    )
            last = connection.execute(chain_end()).one().seq
            yield from heapq.merge(*(of_kind(connection, kind, last) for kind in TABLES), key=itemgetter(0))

    def columns(
        self, kind: type[Record], *names: str, where: Sequence[sa.ColumnElement[bool]] = ()
    ) -> list[Any]:
        """Whole columns as arrays, without a record in memory for each row. A missing float is NaN."""
        table = TABLES[kind]
        kinds = (table.c[name].type.python_type for name in names)
        types = np.dtype(
            [(name, object if kind is str else kind) for name, kind in zip(names, kinds, strict=True)]
        )
        with self._reading() as connection:
            query = sa.select(*table.c[names]).where(self.scope(kind), *where).order_by("seq")
            # The driver's own tuples: SQLAlchemy's rows would double the time.
            with connection.execute(query) as found:
                rows = np.fromiter(iter(found.cursor.fetchone, None), types)
        return [np.ascontiguousarray(rows[name]) for name in names]

    def candles(self) -> Candles:
        """With the outside values that each had when it closed."""
        candles = Candles(self.market.timeframe, *self.columns(Candle, "time", *FIELDS))
        if not (names := tuple(json.loads(self.market.outside))):
            return candles
        changes = self.read(Joined)
        values = np.array([json.loads(each.numbers) for each in changes], float).reshape(-1, len(names))
        newest = np.searchsorted([each.time for each in changes], candles.time, side="right") - 1
        return replace(candles, outside=Outside(names, values[newest]))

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

    def _select(self, kind: Any) -> sa.Select[Any]:
        return sa.select(*TABLES[kind].c[kind._fields]).where(self.scope(kind))


def _runs_near(folder: Path) -> str:
    """The usual slips are a typo, the folder that holds the runs, and a name without runs/."""
    for place in (folder, folder.parent, Path("runs")):
        if found := sorted(str(each.parent) for each in place.glob(f"*/{LEDGER_FILE}")):
            return f"Runs nearby: {shorten(', '.join(found), 300)}."
    return "A run is the --out of whybt backtest or paper."
