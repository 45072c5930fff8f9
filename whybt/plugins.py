"""Loads users' code by import path or entry point, and libraries that come with an extra."""

import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationInfo

from whybt.errors import InputError, suggest

Kind = Literal["provider", "feature", "explainer"]

# The validation context of a stored config. Its plugins need not be installed where it is read.
STORED = {"stored": True}

TRUST_HINT = "whybt imports code that a run names only if you ask, with --trust-code."

_trusted = ContextVar("trusted", default=True)


class MissingExtraError(InputError):
    """A library that comes with an extra is not installed."""


class NeedsCodeError(InputError):
    """A stored run cannot be recomputed without code that it names, or that came with no name."""


@contextmanager
def trusting(trusted: bool) -> Iterator[None]:
    """Unless `trusted`, loading a user's code in this block raises `NeedsCodeError`."""
    token = _trusted.set(trusted)
    try:
        yield
    finally:
        _trusted.reset(token)


@contextmanager
def blamed_on(part: object) -> Iterator[None]:
    """Turn an error of a user's own class into one that says where it was."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or type(part).__module__.startswith("whybt."):
            raise
        frame = traceback.extract_tb(error.__traceback__, limit=3)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise InputError(
            f"{type(part).__name__} failed in {place}: {type(error).__name__}: {error}"
        ) from error


def _refuse_untrusted(name: str) -> None:
    if not _trusted.get():
        raise NeedsCodeError(f"The run names {name}. {TRUST_HINT}")


def checked_name(kind: Kind, name: str, built_in: Iterable[str], info: ValidationInfo | None = None) -> str:
    """`name`, if it is built in, an import path or an entry point. Nothing is imported."""
    if name in built_in or ":" in name or (info and info.context == STORED):
        return name
    installed = entry_points(group=f"whybt.{kind}s").names
    if name not in installed:
        raise InputError(
            f"{name!r} is not a known {kind}. {suggest(name, [*built_in, *sorted(installed)])} "
            "Name one of your own as module:name."
        )
    return name


def short_name(name: str) -> str:
    return name.rpartition(":")[2].rpartition(".")[2]


def load(kind: Kind, name: str) -> Any:
    _refuse_untrusted(name)
    if ":" not in checked_name(kind, name, ()):
        name = entry_points(group=f"whybt.{kind}s")[name].value
    return resolve(name)


def resolve(path: str) -> Any:
    _refuse_untrusted(path)
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the module, which may raise anything.
        raise InputError(f"Cannot import {path}: {type(error).__name__}: {error}.") from error


def search_in(folder: str | None) -> None:
    """Let import paths name modules in `folder`. It comes last, so that it shadows no library."""
    if _trusted.get() and (path := str(Path(folder or ".").resolve())) not in sys.path:
        sys.path.append(path)


def require(module: str, extra: str) -> None:
    if not find_spec(module):
        raise MissingExtraError(f'This needs {module}. In whybt\'s folder, run: pip install ".[{extra}]"')
