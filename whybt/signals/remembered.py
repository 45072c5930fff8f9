"""Slow results on disk, named by a hash of all that they depend on."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from whybt.jsontext import compact_json
from whybt.paths import cache_folder

_MOST_BYTES = 2 * 1024**3
_AFRESH = ContextVar("afresh", default=False)


def remembered(key: Iterable[object], compute: Callable[[], Any]) -> Any:
    """The JSON value that `compute` gives, or gave for an equal `key` of arrays and JSON values.

    A damaged file is computed again, and a cache that cannot be written only costs time.
    """
    if _AFRESH.get():
        return json.loads(compact_json(compute()))
    path = cache_folder() / "fitted" / f"{digest(key)}.json"
    with suppress(OSError, ValueError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(content):
            with suppress(OSError):
                os.utime(path)
            return json.loads(content)
    content = compact_json(compute()).encode()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        partial.write_bytes(b"%b\n%b" % (_checksum(content), content))
        partial.replace(path)
        _prune(path.parent)
    return json.loads(content)


@contextmanager
def afresh() -> Iterator[None]:
    """While entered, this thread neither reads nor writes the cache."""
    token = _AFRESH.set(True)
    try:
        yield
    finally:
        _AFRESH.reset(token)


@cache
def code_version(*modules: str) -> str:
    """A hash of these modules' source."""
    specs = map(find_spec, modules)
    return digest(Path(str(spec and spec.origin)).read_text("utf-8") for spec in specs)


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            hashed.update(compact_json([part]).encode())
    return hashed.hexdigest()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _prune(folder: Path) -> None:
    """Drop what was used longest ago."""
    kept = 0
    for found, path in sorted(
        ((path.stat(), path) for path in folder.iterdir()), key=lambda f: -f[0].st_mtime
    ):
        kept += found.st_size
        if kept > _MOST_BYTES:
            path.unlink()
