"""A run in the browser: as one file, or as a page that keeps itself current."""

import os
from pathlib import Path

from whybt.api.files import claim, save
from whybt.api.runs import Run
from whybt.engine.history import Progress, no_progress
from whybt.ledger.location import RunLocation
from whybt.paths import user_path
from whybt.reports.explorer.document import Document
from whybt.reports.explorer.page import page
from whybt.reports.explorer.server import LivePage
from whybt.reports.progress import progress_bars


def write_report(run: Run, out: str | os.PathLike[str] | None, *, overwrite: bool) -> Path:
    path = user_path(out) if out else run.ledger.store.beside("report.html")
    overwrite = overwrite or not out
    claim(path, overwrite)
    with progress_bars(enabled=True) as progress:
        document = _document(run, progress)
        save(path, page(document.name, document.parts()), overwrite=overwrite)
    return path


def serve(run: Run | RunLocation, *, port: int = 0) -> LivePage:
    """Serve a run's report on loopback, from a thread, and keep it current as the run goes on.

    The result has the page's `url`, `wait` and `close`, and is a context manager. Port 0 takes any free one.
    """
    opened = run if isinstance(run, Run) else Run(run)
    return LivePage(lambda: opened.reopened().ledger, lambda: _document(opened.reopened()), port)


def _document(run: Run, progress: Progress = no_progress) -> Document:
    markets = run.ledger.markets
    symbols = [run.of(each.symbol) for each in markets] if len(markets) > 1 else [run]
    return Document(run.ledger, lambda: [each.recall for each in symbols], progress)
