"""Commands that show a run in the browser."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import whybt
from whybt.cli.options import Overwrite, RunArgument, Symbol, TrustCode
from whybt.cli.robustness import Refit, Trials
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
    robustness: Annotated[
        bool, Option("--robustness", help="Add a view that tells whether the result is skill or luck.")
    ] = False,
    trials: Trials = 1,
    refit: Refit = None,
) -> None:
    """Write one offline HTML file that shows a run and explains each trade."""
    opened = whybt.Run(run, symbol=symbol, trust_code=trust_code)
    path = opened.report(out, overwrite=overwrite, robustness=robustness, trials=trials, refit=refit)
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
