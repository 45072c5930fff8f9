"""A run in the browser: as one file, or as a page that keeps itself current."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from whybt.api.files import claim, save
from whybt.api.runs import Run
from whybt.engine.audit.verify import verify
from whybt.engine.history import no_progress
from whybt.engine.recall import Recall
from whybt.errors import InputError
from whybt.ledger.location import RunLocation
from whybt.ledger.reader import Ledger
from whybt.paths import user_path
from whybt.reports.explorer.document import Document
from whybt.reports.explorer.page import page
from whybt.reports.explorer.server import LivePage
from whybt.reports.progress import progress_bars
from whybt.reports.robustness_page import report_part

if TYPE_CHECKING:
    from whybt.api.robustness import Robustness


def write_report(
    run: Run, out: str | os.PathLike[str] | None, *, overwrite: bool, study: Callable[[], Robustness] | None
) -> Path:
    path = user_path(out) if out else run.ledger.store.beside("report.html")
    overwrite = overwrite or not out
    claim(path, overwrite)
    with _naming_damage(run.ledger):
        document = Document(run.ledger, run.recalls)
        if study:
            document.include("robustness", report_part(study().document))
        with progress_bars(enabled=True) as progress:
            parts = document.parts(progress)
    save(path, page(document.name, parts), overwrite=overwrite)
    return path


def serve(run: Run | RunLocation, *, port: int = 0) -> LivePage:
    """Serve a run's report on loopback, from a thread, and keep it current as the run goes on.

    The result has the page's `url`, `wait` and `close`, and is a context manager. Port 0 takes any free one.
    """
    opened = run if isinstance(run, Run) else Run(run)

    def read() -> Document:
        latest = opened.reopened()
        with _naming_damage(latest.ledger):
            return Document(latest.ledger, latest.recalls)

    return LivePage(lambda: opened.reopened().ledger, read, port)


@contextmanager
def _naming_damage(ledger: Ledger) -> Iterator[None]:
    """A rebuilt chain looks sound, and its records can break whatever reads them. Any other failure is ours."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        for mismatch in verify(Ledger(ledger.store), Recall, None, False, no_progress)["mismatches"]:
            raise InputError(
                f"The run at {ledger.store} was changed or damaged: record {mismatch['seq']} does not fit the "
                "others. whybt verify says how."
            ) from error
        raise
