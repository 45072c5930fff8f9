"""Commands that start a run or prepare one."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import whybt
from whybt.cli.options import AsJson, ConfigArgument, End, Out, Overrides, Overwrite, Start
from whybt.reports.terminal import print_json, say, show

app = Typer()


@app.command()
def demo(
    out: Out = None,
    seed: Annotated[int, Option(min=0, help="The seed of the synthetic market.")] = 0,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Backtest the default strategy offline, on a synthetic market."""
    run = whybt.demo(seed=seed, out=out, overrides=overrides or (), overwrite=overwrite)
    show_results(run, as_json=as_json, with_last_trade=True)


@app.command()
def init(folder: Annotated[Path, Argument(help="Where to write them.")] = Path()) -> None:
    """Write the ready configs, to edit and run. Existing files are left alone."""
    from whybt.engine.presets import write_presets

    written, kept = write_presets(folder)
    say("\n".join([*(f"Wrote {path}" for path in written), *(f"Kept your {path}" for path in kept)]))
    say(f"\nNext: whybt backtest {shlex.quote(str(folder / 'open_filter.toml'))} --data YOUR_CANDLES.csv")


@app.command()
def backtest(
    config: ConfigArgument = None,
    data: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="A file, folder or glob of candles, once for each symbol. Default: download them.",
        ),
    ] = None,
    start: Start = None,
    end: End = None,
    out: Out = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Replay a strategy on candles, and explain every trade."""
    run = whybt.backtest(
        config,
        data=data or None,
        start=start,
        end=end,
        out=out,
        overrides=overrides or (),
        overwrite=overwrite,
    )
    show_results(run, as_json=as_json, with_last_trade=False)


@app.command()
def check(
    config: ConfigArgument = None,
    data: Annotated[
        str | None,
        Option(metavar="FILE", help="Candles to test on. Default: the config's file, or a synthetic market."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Test a provider and its features for look-ahead.

    Exits with 1 if there is any.
    """
    from whybt.reports.checks import check_text

    found = whybt.check(config, data=data, overrides=overrides or ())
    show(found, check_text, as_json=as_json)
    raise Exit(not found["passed"])


def show_results(run: whybt.Run, *, as_json: bool, with_last_trade: bool) -> None:
    from whybt.reports.summary import summary_text

    summary = run.summary()
    if as_json:
        return print_json(summary)
    say(summary_text(summary))
    trades, location = summary["account"]["trades"], shlex.quote(summary["run"])
    if with_last_trade and trades:
        say(f"\n{run.explain(trades)}")
    steps = [f"trades {location}", f"explain {location} 1"]
    if not trades:
        symbol = "".join(f" --symbol {name}" for name in list(summary.get("symbols", ()))[:1])
        steps = [f"explain {location} --at {summary['start'][:7]}{symbol}"]
    return say("\nNext: " + "\n      ".join(f"whybt {step}" for step in [*steps, f"report {location}"]))
