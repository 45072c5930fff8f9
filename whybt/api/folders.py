"""Where a new run goes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from whybt.engine.history import History
from whybt.errors import InputError
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.writer import refuse_existing

# The pages that whybt writes into a run's folder, and replaces there unasked.
_PAGES = ("report.html", "whatif.html")


@contextmanager
def run_place(
    out: RunLocation | None, histories: Sequence[History], overwrite: bool
) -> Iterator[RunLocation]:
    """`out`, checked before the work, or else a new folder under `runs`. The block writes the run there."""
    if out is None:
        name = "demo" if histories[0].synthetic else short_label([each.symbol for each in histories])
        with _new_folder(name) as folder:
            yield folder
        return
    store = Store.at(out)
    if not overwrite:
        refuse_existing(store)
    if store.path:
        _check_writable(store.path)
    replaces = store.path and store.path.exists()
    yield out
    if replaces:
        for page in _PAGES:
            store.beside(page).unlink(missing_ok=True)


def short_label(symbols: Sequence[str]) -> str:
    bases = sorted(symbol.split("/")[0].lower() for symbol in symbols)
    return "-".join(bases if len(bases) <= 4 else [*bases[:3], f"and-{len(bases) - 3}"])


@contextmanager
def _new_folder(name: str) -> Iterator[Path]:
    """It is made at once, so that backtests that run side by side get one each."""
    for number in count(1):
        _check_writable(folder := Path("runs", name if number == 1 else f"{name}-{number}"))
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    try:
        yield folder
    except BaseException:
        with suppress(OSError):
            Store.at(folder).beside("lock").unlink(missing_ok=True)
            os.removedirs(folder)
        raise


def _check_writable(path: Path) -> None:
    above = next(each for each in path.parents if os.path.lexists(each))
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise InputError(f"{above} is not a folder that can be written to. Choose another --out.")
