"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TaskID


@contextmanager
def progress_bars(*, enabled: bool) -> Iterator[Callable[[str, int, int], None]]:
    """One bar for each stage. Logs and pipes get none."""
    console = Console(stderr=True)
    watched = enabled and (console.is_terminal or console.is_jupyter)
    stages: dict[str, TaskID] = {}
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not watched) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, total=total)
            bars.update(stages[stage], completed=done)

        yield report
