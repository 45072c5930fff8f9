"""whybt features"""

from typing import Annotated

from typer import Argument, Typer

import whybt
from whybt.cli.frames import show_frame
from whybt.cli.options import AsJson
from whybt.reports.terminal import say

app = Typer()


@app.command()
def features(
    names: Annotated[
        list[str] | None, Argument(metavar="SET", help="Such as market_data. Default: all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the feature catalogue."""
    from whybt.signals.catalogue import SETS

    found = whybt.catalogue(*names or ())
    show_frame(found if as_json else found.drop(columns="group"), as_json)
    if not as_json:
        say(f"\nmodel.features takes these names, and these sets of them: {', '.join(SETS)}.")
