"""Commands that read a stored run."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import whybt
from whybt.cli.options import AsJson, Overwrite, RunArgument
from whybt.errors import InputError
from whybt.reports.terminal import print_json, say

app = Typer()


@app.command()
def summary(run: RunArgument, as_json: AsJson = False) -> None:
    """Show a run's results again."""
    opened = whybt.Run(run)
    if as_json:
        print_json(opened.summary())
    else:
        say(str(opened))


@app.command()
def trades(run: RunArgument, as_json: AsJson = False) -> None:
    """List a run's trades."""
    from whybt.ledger.entries import trade_entries
    from whybt.reports.views import trades_text

    ledger = whybt.Run(run).ledger
    entries = trade_entries(ledger)
    if as_json:
        print_json(entries)
    else:
        say(trades_text(entries, synthetic=ledger.market.synthetic))


@app.command()
def explain(
    run: RunArgument,
    trade_id: Annotated[int | None, Argument(metavar="[ID]", help="A trade's id.")] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="A UTC time, such as 2024-11-05T08:00.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say why a trade happened, or why none did."""
    explained = whybt.Run(run).explain(trade_id, at=at)
    if as_json:
        print_json(explained.entry)
    else:
        say(str(explained))


@app.command()
def graph(
    run: RunArgument,
    at: Annotated[str, Option(metavar="TIME", help="A month or a UTC time.")],
    as_json: AsJson = False,
) -> None:
    """Show the whole causal graph of the model that decided at a time."""
    from whybt.engine.recall import graph_at
    from whybt.market.times import parse_period
    from whybt.reports.views import graph_text

    found = graph_at(whybt.Run(run).ledger, parse_period(at))
    if as_json:
        print_json(found)
    else:
        say(graph_text(found))


@app.command()
def export(
    run: RunArgument,
    what: Annotated[Literal["trades", "decisions"], Option(help="What to export.")] = "trades",
    file_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        Option("--format", help="Default: the ending of --out, or else jsonl."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Export trades with their explanations, or every decision."""
    from whybt.ledger.export import export as write

    opened = whybt.Run(run)
    if out:
        opened.export(out, what=what, format=file_format, overwrite=overwrite)
    elif file_format == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not text. Give --out FILE, or redirect the output.")
    else:
        write(opened.ledger, what, file_format or "jsonl", sys.stdout.buffer)
