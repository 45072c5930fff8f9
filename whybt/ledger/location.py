"""Where a run's ledger lives."""

import os
from pathlib import Path

import sqlalchemy as sa

from whybt.errors import InputError

RunLocation = str | os.PathLike[str]
LEDGER_FILE = "ledger.sqlite"


def ledger_path(run: RunLocation) -> Path:
    """The ledger of a run given as a folder, as the ledger file itself, or as a sqlite:/// URL."""
    if isinstance(run, str) and "://" in run:
        # The rest of a URL may hold a password, so only the scheme is ever repeated.
        scheme, _, rest = run.partition("://")
        if scheme != "sqlite" or len(rest) < 2:
            raise InputError(f"A run cannot be stored at this {scheme} URL. Use a folder or sqlite:///FILE.")
        return Path(rest[1:])
    path = Path(run).expanduser()
    return path if path.suffix == ".sqlite" and not path.is_dir() else path / LEDGER_FILE


def connect(path: Path, *, writable: bool) -> sa.Engine:
    query = {"uri": "true", "mode": "rw" if writable else "ro"}
    url = sa.URL.create("sqlite", database=path.resolve().as_uri(), query=query)
    return sa.create_engine(url, poolclass=sa.NullPool)
