"""The whybt command."""

import gc
import sys
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

from whybt.cli import (
    data,
    explorer,
    features,
    importance,
    paper,
    reading,
    reproduce,
    robustness,
    running,
    sweep,
    whatif,
)
from whybt.errors import InputError
from whybt.reports.terminal import say

_PANELS = {
    "Backtest": "demo init backtest data features check",
    "Read a run": "summary trades explain report whatif graph lags shap export verify diff",
    "Trade on paper": "paper preflight status serve halt flatten resume settle",
    "Research": "sweep rows rerun robustness reproduce",
}


class _Grouped(TyperGroup):
    """Lists the commands by task, whichever module holds them."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        listed = {name: (self.commands[name], title) for title in _PANELS for name in _PANELS[title].split()}
        for command, title in listed.values():
            command.rich_help_panel = title  # type: ignore[attr-defined]
        self.commands = {name: command for name, (command, _) in listed.items()} | dict(self.commands)


app = Typer(
    cls=_Grouped,
    epilog="Start with whybt demo, which needs no data and no network. Each command has its own --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.add_typer(running.app)
app.add_typer(paper.app)
app.add_typer(reading.app)
app.add_typer(explorer.app)
app.add_typer(whatif.app)
app.add_typer(features.app)
app.add_typer(sweep.app)
app.add_typer(robustness.app)
app.add_typer(importance.app, name="shap")
app.add_typer(data.app, name="data")
app.add_typer(reproduce.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"whybt {version('whybt')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Backtest a strategy, and see why each trade happened."""


def main(arguments: list[str] | None = None) -> None:
    # Libraries and records are many objects that all stay alive, so frequent collections only cost time.
    gc.set_threshold(20_000)
    try:
        app(arguments, prog_name="whybt")
    except InputError as error:
        say(f"Error: {error}", error=True)
        sys.exit(2)
