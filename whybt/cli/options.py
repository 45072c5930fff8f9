"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ConfigArgument = Annotated[
    Path | None, Argument(metavar="CONFIG", help="A TOML config. Default: the Open-filter strategy.")
]
Start = Annotated[str | None, Option(metavar="YYYY-MM", help="First month or day to trade.")]
End = Annotated[str | None, Option(metavar="YYYY-MM", help="Last month or day to trade.")]
RunArgument = Annotated[
    str, Argument(metavar="RUN", help="A run's folder or database URL.", show_default=False)
]
Out = Annotated[
    str | None, Option(metavar="RUN", help="The run's folder or database URL. Default: under runs/.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already at --out.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="SECTION.KEY=VALUE", help="Override a setting. Repeatable.")
]
TradeId = Annotated[int | None, Argument(metavar="ID", help="A trade's id, as whybt trades lists it.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Symbol = Annotated[str | None, Option(metavar="BASE/QUOTE", help="One symbol of a run that has several.")]
TrustCode = Annotated[
    bool,
    Option("--trust-code", help="Import and run the code that the run names. Only for runs that you trust."),
]
