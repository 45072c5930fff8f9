"""A sweep's folder: one SQLite file with its trials, and all that is needed to run any of them again."""

import io
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from whybt.engine.history import History
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.market.candles import Candles
from whybt.market.costs import MarketRules
from whybt.market.outside import Outside
from whybt.market.times import Period
from whybt.paths import user_path

Folder = str | os.PathLike[str]
Measure = Literal["trials", "account"]
# A stale row was scored on other terms, and waits to be scored again. A pending one was never run.
Status = Literal["done", "failed", "invalid", "stale", "pending"]

SWEEP_FILE = "sweep.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS histories (name TEXT PRIMARY KEY, about TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS trials (row INTEGER PRIMARY KEY, identity TEXT UNIQUE, trial TEXT NOT NULL);
"""


class Terms(NamedTuple):
    """What makes rows comparable: the decision times that all of them trade, and what is measured."""

    period: Period
    measure: Measure


@dataclass(frozen=True)
class Trial:
    """One config on one symbol. `history` names its candles, and `result` has its figures and months."""

    row: int
    identity: str
    symbol: str
    settings: dict[str, Any]
    history: str
    status: Status
    error: str | None = None
    result: dict[str, Any] | None = None


class Store:
    """Changes last once they are committed, and a kill loses only those that were not."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def commit(self) -> None:
        self._connection.commit()

    def facts(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._connection.execute("SELECT * FROM facts")}

    def note(self, name: str, value: object) -> None:
        self._connection.execute("REPLACE INTO facts VALUES (?, ?)", (name, compact_json(value)))

    def terms(self) -> Terms | None:
        found = self.facts().get("terms")
        return Terms(Period(*found[:2]), found[2]) if found else None

    def set_terms(self, terms: Terms) -> None:
        if terms != self.terms():
            scored = (each for each in self.trials() if each.status in ("done", "failed"))
            self.keep(replace(each, status="stale", error=None, result=None) for each in scored)
            self.note("terms", [terms.period.start, terms.period.end, terms.measure])

    def trials(self) -> list[Trial]:
        found = self._connection.execute("SELECT trial FROM trials ORDER BY row")
        return [Trial(**json.loads(text)) for (text,) in found]

    def keep(self, trials: Iterable[Trial]) -> None:
        rows = [(each.row, each.identity, compact_json(vars(each))) for each in trials]
        self._connection.executemany("REPLACE INTO trials VALUES (?, ?, ?)", rows)

    def forget(self, trials: Iterable[Trial]) -> None:
        self._connection.executemany("DELETE FROM trials WHERE row = ?", [(each.row,) for each in trials])

    def history(self, name: str) -> History | None:
        query = "SELECT about, arrays FROM histories WHERE name = ?"
        if not (found := self._connection.execute(query, (name,)).fetchone()):
            return None
        about, arrays = json.loads(found[0]), list(np.load(io.BytesIO(found[1]), allow_pickle=False).values())
        names, rules = about.pop("outside"), about["rules"]
        outside = Outside(tuple(names), arrays.pop()) if names else None
        candles = Candles(about.pop("timeframe"), *arrays, outside=outside)
        typed = {"notes": tuple(about["notes"]), "rules": rules and MarketRules.from_texts(rules)}
        return History(candles=candles, **about | typed)

    def keep_history(self, name: str, history: History) -> None:
        candles, arrays = history.candles, io.BytesIO()
        np.savez(arrays, *candles.arrays)
        about = {key: value for key, value in vars(history).items() if key != "candles"} | {
            "timeframe": candles.timeframe,
            "outside": candles.outside and candles.outside.names,
            "rules": history.rules and history.rules.as_texts(),
        }
        self._connection.execute(
            "INSERT INTO histories VALUES (?, ?, ?)", (name, compact_json(about), arrays.getvalue())
        )


def holds_sweep(folder: Folder) -> bool:
    return (user_path(folder) / SWEEP_FILE).is_file()


@contextmanager
def reading(folder: Folder) -> Iterator[Store]:
    """One consistent view, also while a sweep is writing."""
    if not holds_sweep(folder):
        raise InputError(f"There is no sweep in {folder}. Give the folder that whybt sweep wrote.")
    # Not read-only, as SQLite must be able to undo the half of a commit that a kill left.
    with _connected(user_path(folder), "read") as connection:
        connection.execute("BEGIN")
        yield Store(connection)


@contextmanager
def writing(folder: Folder) -> Iterator[Store]:
    """For one sweep at a time. The system drops the lock when a process dies."""
    path = user_path(folder)
    lock = FileLock(path / "sweep.lock", timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another sweep is running in {folder}. Wait for it, or use another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot keep a sweep in {folder}: {error.strerror}. Use another --out.") from None
    try:
        with _connected(path, "write") as connection:
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            yield Store(connection)
    finally:
        lock.release()


@contextmanager
def _connected(folder: Path, verb: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(folder / SWEEP_FILE, timeout=60)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"Cannot {verb} the sweep in {folder}: {error}.") from None
