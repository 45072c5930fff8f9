"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

RunArgument = Annotated[str, Argument(metavar="RUN", help="A run's folder.", show_default=False)]
Out = Annotated[str | None, Option(metavar="RUN", help="The run's folder. Default: a new one under runs/.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already at --out.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Override a setting. Repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
