"""Commands that run a sweep, list its rows and rerun one."""

import sys
from functools import partial
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import whybt
from whybt.cli.options import AsJson, ConfigArgument, End, Overrides, Overwrite, Start, TrustCode
from whybt.cli.running import show_results
from whybt.errors import InputError
from whybt.reports.terminal import show

app = Typer()

_GOALS = "mean_return_all_months, sharpe or total_return"
SweepArgument = Annotated[str, Argument(metavar="FOLDER", help="A sweep's folder.", show_default=False)]
Top = Annotated[int, Option(min=0, help="How many rows the table shows. 0: all.")]
AsCsv = Annotated[bool, Option("--csv", help="Print every row as CSV.")]


@app.command()
def sweep(
    config: ConfigArgument = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="SECTION.KEY=VALUES",
            help="A setting's values: a list such as 0,0.001, LOW:HIGH:STEP or log:LOW:HIGH:COUNT. Repeatable.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        Option(
            metavar="FILE", help="Candles, once for each symbol. Each row trades one. Default: download them."
        ),
    ] = None,
    start: Start = None,
    end: End = None,
    out: Annotated[
        str | None,
        Option(metavar="FOLDER", help="The sweep's folder. Default: runs/sweep or runs/sweep-CONFIG."),
    ] = None,
    overrides: Overrides = None,
    trials: Annotated[
        int | None, Option(help="Search with Optuna for this many trials. Ranges then need no step.")
    ] = None,
    seed: Annotated[int, Option(help="The seed of the search.")] = 0,
    by: Annotated[
        str, Option(metavar="FIGURE", help=f"Rank and search by {_GOALS}.")
    ] = "mean_return_all_months",
    measure: Annotated[
        str | None,
        Option(
            metavar="trials|account",
            help="Default: monthly trials, unless a row has stops, sizing or guards.",
        ),
    ] = None,
    workers: Annotated[
        int | None, Option(help="How many processes. Default: all cores, if worthwhile.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    top: Top = 20,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Score a grid or a search of settings on the same months. The same command resumes it."""
    _refuse_both(as_json, as_csv)
    options: dict[str, Any] = {"trials": trials, "seed": seed, "by": by, "measure": measure}
    found = whybt.sweep(
        config,
        vary=vary or (),
        data=data or None,
        start=start,
        end=end,
        out=out,
        overrides=overrides or (),
        workers=workers,
        cluster=cluster,
        **options,
    )
    _show(found, None, top, as_json, as_csv)
    raise Exit(not found.trials.done)


@app.command()
def rows(
    folder: SweepArgument,
    by: Annotated[str | None, Option(metavar="FIGURE", help=f"Rank by {_GOALS}. Default: as swept.")] = None,
    top: Top = 20,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List a sweep's rows, best first. It may still be running."""
    _refuse_both(as_json, as_csv)
    _show(whybt.Sweep(folder), by, top, as_json, as_csv)


@app.command()
def rerun(
    folder: SweepArgument,
    row: Annotated[int, Argument(help="The row's number.", show_default=False)],
    out: Annotated[
        str | None, Option(metavar="RUN", help="The run's folder or database URL. Default: FOLDER/row-N.")
    ] = None,
    overwrite: Overwrite = False,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Backtest one row of a sweep, and explain every trade."""
    run = whybt.Sweep(folder, trust_code=trust_code).rerun(row, out=out, overwrite=overwrite)
    show_results(run, as_json=as_json, with_last_trade=False)


def _refuse_both(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise InputError("Give --json or --csv, not both.")


def _show(found: whybt.Sweep, by: str | None, top: int, as_json: bool, as_csv: bool) -> None:
    from whybt.reports.sweeps import sweep_text

    if as_csv:
        sys.stdout.buffer.write(found.to_csv(by).encode())
    else:
        show(found.summary(by), partial(sweep_text, top=top), as_json=as_json)
