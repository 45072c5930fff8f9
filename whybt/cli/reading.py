"""Commands that read a stored run."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

import whybt
from whybt.cli.options import AsJson, Overwrite, RunArgument, Symbol, TradeId, TrustCode
from whybt.errors import InputError
from whybt.reports.terminal import print_json_list, say, show

app = Typer()


@app.command()
def summary(run: RunArgument, symbol: Symbol = None, as_json: AsJson = False) -> None:
    """Show a run's results again."""
    from whybt.reports.summary import summary_text

    show(whybt.Run(run, symbol=symbol).summary(), summary_text, as_json=as_json)


@app.command()
def trades(run: RunArgument, symbol: Symbol = None, as_json: AsJson = False) -> None:
    """List a run's trades."""
    from whybt.ledger.entries import each_trade
    from whybt.reports.trade_log import trades_text

    ledger = whybt.Run(run, symbol=symbol).ledger
    if as_json:
        print_json_list(each_trade(ledger))
    else:
        say(trades_text(each_trade(ledger), synthetic=ledger.synthetic))


@app.command()
def explain(
    run: RunArgument,
    trade_id: TradeId = None,
    at: Annotated[str | None, Option(metavar="TIME", help="A UTC time, such as 2024-11-05T08:00.")] = None,
    by: Annotated[
        Literal["group", "subcategory", "category"], Option(help="How SHAP values are summed.")
    ] = "group",
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Say why a trade happened, or why none did."""
    from whybt.reports.story import tell

    explained = whybt.Run(run, symbol=symbol, trust_code=trust_code).explain(trade_id, at=at)
    show(explained.entry, partial(tell, features=explained.features, by=by), as_json=as_json)


@app.command()
def graph(
    run: RunArgument,
    at: Annotated[str, Option(metavar="TIME", help="A month or a UTC time.")],
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Show the whole causal graph of the model that decided at a time."""
    from whybt.market.times import parse_period
    from whybt.reports.graph import graph_text

    recall = whybt.Run(run, symbol=symbol, trust_code=trust_code).recall
    show(recall.graph_at(parse_period(at)), graph_text, as_json=as_json)


@app.command()
def verify(
    run: RunArgument,
    head: Annotated[
        str | None, Option(metavar="DIGEST", help="A digest of this run that you kept elsewhere.")
    ] = None,
    refit: Annotated[bool, Option("--refit", help="Also train each model again.")] = False,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Perform a run again from its own records, offline.

    Exits with 1 on a mismatch.
    """
    from whybt.reports.verdict import verdict_text

    found = whybt.verify(run, head=head, refit=refit, trust_code=trust_code)
    show(found, verdict_text, as_json=as_json)
    raise Exit(not found["passed"])


@app.command()
def diff(
    run: RunArgument,
    other: Annotated[str, Argument(metavar="OTHER", help="The run to compare it with.")],
    as_json: AsJson = False,
) -> None:
    """Find where two runs first decide differently.

    Exits with 1 if they do.
    """
    from whybt.reports.diff import diff_text

    found = whybt.Run(run).diff(other)
    show(found, diff_text, as_json=as_json)
    raise Exit(not found["same"])


@app.command()
def export(
    run: RunArgument,
    what: Annotated[Literal["trades", "decisions"], Option(help="What to export.")] = "trades",
    file_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        Option("--format", help="Default: the ending of --out, or without one jsonl."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
    symbol: Symbol = None,
    overwrite: Overwrite = False,
) -> None:
    """Export trades with their explanations, or every decision."""
    from whybt.ledger.export import export as write

    opened = whybt.Run(run, symbol=symbol)
    if out:
        opened.export(out, what=what, format=file_format, overwrite=overwrite)
    elif file_format == "parquet" and sys.stdout.isatty():
        raise InputError("Parquet is not text. Give --out FILE, or redirect the output.")
    else:
        write(opened.ledger, what, file_format or "jsonl", sys.stdout.buffer)
