"""The command that tells skill from luck."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import whybt
from whybt.api.files import claim
from whybt.cli.options import AsJson, ConfigArgument, End, Overrides, Overwrite, Start, TrustCode
from whybt.errors import InputError
from whybt.paths import user_path
from whybt.reports.terminal import print_json, say

app = Typer()

Trials = Annotated[int, Option(metavar="N", help="How many configs you tried by hand, this one included.")]
Refit = Annotated[
    bool | None,
    Option(
        "--refit/--no-refit",
        help="Vary alpha range, window and month boundary, which fits every model again. Default: if quick.",
        show_default=False,
    ),
]


@app.command()
def robustness(
    config: ConfigArgument = None,
    data: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Candles, once for each symbol. Default: download them."),
    ] = None,
    demo: Annotated[
        bool, Option("--demo", help="Use the demo's synthetic market, which has an edge.")
    ] = False,
    start: Start = None,
    end: End = None,
    overrides: Overrides = None,
    trials: Trials = 1,
    sweep: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Count this sweep's rows as tried. Alone, it judges the top one."),
    ] = None,
    row: Annotated[int | None, Option(metavar="N", help="Judge this row of the sweep.")] = None,
    trust_code: TrustCode = False,
    refit: Refit = None,
    seed: Annotated[int, Option(help="The seed of the resampling.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write an offline HTML page.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Tell whether a strategy's result is skill or luck, on one page."""
    if demo and data:
        raise InputError("--demo has its own market, so give it no --data.")
    if out:
        claim(user_path(out), overwrite)
    found = whybt.robustness(
        config,
        data=whybt.demo_candles() if demo else data or None,
        start=start,
        end=end,
        overrides=overrides or (),
        trials=trials,
        sweep=sweep,
        row=row,
        trust_code=trust_code,
        refit=refit,
        seed=seed,
    )
    if as_json:
        print_json(found.document)
    else:
        say(str(found))
    if out:
        say(f"Wrote {found.report(out, overwrite=overwrite)}. Open it in a browser.", error=True)
