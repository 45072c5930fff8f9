"""Commands that show a run in the browser."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import whybt
from whybt.cli.options import Overwrite, RunArgument, Symbol, TrustCode
from whybt.reports.terminal import say

app = Typer()


@app.command()
def report(
    run: RunArgument,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: RUN/report.html, which is replaced.")
    ] = None,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    overwrite: Overwrite = False,
) -> None:
    """Write one offline HTML file that shows a run and explains each trade."""
    path = whybt.Run(run, symbol=symbol, trust_code=trust_code).report(out, overwrite=overwrite)
    say(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB). Open it in a browser.")


@app.command()
def serve(
    run: RunArgument,
    port: Annotated[int, Option(help="0 takes any free one.")] = 8350,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
) -> None:
    """Show a running paper run's report on this machine, and keep it current."""
    with whybt.serve(whybt.Run(run, symbol=symbol, trust_code=trust_code), port=port) as live:
        say(f"Serving {live.url} to this machine, read-only. Ctrl-C stops it.", error=True)
        live.wait()
