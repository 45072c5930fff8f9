"""Where a run's ledger lives: a SQLite file or a PostgreSQL database."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from whybt.errors import InputError
from whybt.paths import user_path
from whybt.plugins import require

RunLocation = str | os.PathLike[str]
LEDGER_FILE = "ledger.sqlite"


@dataclass(frozen=True, repr=False)
class Store:
    """`path` is None for a database server. As text, a store names its run, and never shows a password."""

    url: sa.URL
    path: Path | None = None

    @classmethod
    def at(cls, run: RunLocation) -> Store:
        """From a run's folder, its ledger file, or a database URL."""
        if not isinstance(run, str) or "://" not in run:
            path = user_path(run)
            return cls.file(path if path.suffix == ".sqlite" and not path.is_dir() else path / LEDGER_FILE)
        if file := re.fullmatch(r"sqlite:///(.+)", run):
            return cls.file(Path(file[1]))
        if not re.match(r"postgres(ql)?(\+psycopg)?://", run):
            raise InputError("A run is a folder, a sqlite:///FILE URL or a postgresql:// URL.")
        require("psycopg", "postgres")
        try:
            url = sa.make_url(run).set(drivername="postgresql+psycopg")
        except sa.exc.ArgumentError, ValueError:
            url = None
        # An @ in a password would put the rest of the password into the host's name, and so into errors.
        if not url or "@" in (url.host or "") + (url.database or ""):
            raise InputError(
                "The database URL cannot be read. Percent-encode its password, or use PGPASSWORD."
            )
        return cls(url)

    @classmethod
    def file(cls, path: Path) -> Store:
        return cls(sa.URL.create("sqlite", database=path.resolve().as_uri(), query={"uri": "true"}), path)

    def __repr__(self) -> str:
        if self.path:
            return str(self.path.parent) if self.path.name == LEDGER_FILE else f"sqlite:///{self.path}"
        url = self.url
        return sa.URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database
        ).render_as_string()

    def beside(self, name: str) -> Path:
        """Where the run keeps another file, such as its log."""
        if not self.path:
            return Path("runs", re.sub(r"\W", "_", self.url.database or "postgres"), name)
        return self.path.with_name(name if self.path.name == LEDGER_FILE else f"{self.path.name}.{name}")

    def engine(self, *, writable: bool) -> sa.Engine:
        if not self.path:
            # Rows are handed to either driver as tuples, which psycopg takes only in this style.
            options = {} if writable else {"postgresql_readonly": True}
            return sa.create_engine(
                self.url, poolclass=sa.NullPool, paramstyle="format", execution_options=options
            )
        query = {"mode": "rw" if writable else "ro"}
        if not (writable or os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists()):
            # A paper run's file would otherwise need a log beside it, which a read-only folder cannot take.
            query["immutable"] = "1"
        return sa.create_engine(self.url.update_query_dict(query), poolclass=sa.NullPool)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A connection whose failures, such as a full disk or a lost server, are plain errors."""
        try:
            with self.engine(writable=True).connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise InputError(f"Cannot write the ledger at {self}: {first_line(error)}.") from None


def first_line(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).partition("\n")[0]
