"""Commands that start, watch and steer a paper run."""

from typing import Annotated, Literal

from typer import Exit, Option, Typer

import whybt
from whybt.cli.options import AsJson, ConfigArgument, End, Out, Overrides, RunArgument, Start
from whybt.cli.running import show_results
from whybt.errors import InputError
from whybt.reports.checks import preflight_text
from whybt.reports.status import status_text
from whybt.reports.terminal import say, show

app = Typer()

Venue = Annotated[Literal["simulated", "testnet", "demo"] | None, Option(help="Default: simulated.")]


@app.command()
def paper(
    config: ConfigArgument = None,
    venue: Venue = None,
    out: Out = None,
    rehearse: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Run the live path offline and fast on these candles, from --start to --end.",
        ),
    ] = None,
    start: Start = None,
    end: End = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Trade live, with no real money, until stopped.

    The same command resumes a run.
    """
    from loguru import logger

    from whybt.reports.news import LOG_FORMAT

    logger.remove()
    # Not sys.stderr itself, which a progress bar replaces while it is shown.
    logger.add(
        lambda line: say(line.rstrip(), error=True),
        format=LOG_FORMAT,
        level="INFO",
    )
    run = whybt.paper(
        config,
        venue=venue,
        out=out,
        rehearse=rehearse or None,
        start=start,
        end=end,
        overrides=overrides or (),
    )
    if (found := run.status())["state"] == "finished":
        show_results(run, as_json=as_json, with_last_trade=False)
    else:
        show(found, status_text, as_json=as_json)
        say("The same command resumes it.", error=True)


@app.command()
def preflight(
    config: ConfigArgument = None, venue: Venue = None, overrides: Overrides = None, as_json: AsJson = False
) -> None:
    """Check the data, clock, market, keys and balance for a paper run.

    Exits with 1 if any fails.
    """
    checks = whybt.preflight(config, venue=venue, overrides=overrides or ())
    show(checks, preflight_text, as_json=as_json)
    raise Exit(not all(check["passed"] for check in checks))


@app.command()
def status(run: RunArgument, as_json: AsJson = False) -> None:
    """Show a run's position, profit and heartbeat.

    Exits with 1 if it needs attention.
    """
    found = whybt.Run(run).status()
    show(found, status_text, as_json=as_json)
    raise Exit(bool(found["problems"]))


@app.command()
def halt(run: RunArgument) -> None:
    """Stop a paper run from buying. It still sells."""
    _confirm(whybt.Operator(run).halt(), "Halted: no buys until whybt resume.")


@app.command()
def flatten(run: RunArgument) -> None:
    """Sell a paper run's position now, and halt it."""
    _confirm(whybt.Operator(run).flatten(), "The run is selling, and stays out until whybt resume.")


@app.command()
def resume(run: RunArgument) -> None:
    """Let a halted paper run buy again."""
    _confirm(whybt.Operator(run).resume(), "Resumed.")


@app.command()
def settle(
    run: RunArgument,
    not_placed: Annotated[bool, Option("--not-placed", help="The venue never executed the order.")] = False,
    quantity: Annotated[
        str | None, Option(metavar="AMOUNT", help="What it filled, in the base asset.")
    ] = None,
    value: Annotated[
        str | None, Option(metavar="AMOUNT", help="What that came to, in the quote asset.")
    ] = None,
    fee: Annotated[str, Option(metavar="AMOUNT", help="Its fee, in the asset received.")] = "0",
    order: Annotated[int | None, Option(metavar="ID", help="Which order, if several are unresolved.")] = None,
) -> None:
    """Give the outcome of an unresolved order, so that trading goes on."""
    if not_placed == bool(quantity or value):
        raise InputError("Give either --not-placed, or --quantity and --value. whybt status shows the order.")
    _confirm(whybt.Operator(run).settle(quantity, value, fee, order=order), "Settled.")


def _confirm(taken: bool, done: str) -> None:
    say(
        done
        if taken
        else "The run is not answering. The command is stored, and is taken before it next decides."
    )
    raise Exit(not taken)
