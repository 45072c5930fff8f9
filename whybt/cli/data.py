"""Commands about files of candles."""

from typing import Annotated, Any

from typer import Argument, Typer

from whybt.cli.options import AsJson, Overrides
from whybt.reports.terminal import amount, moment, print_json, say

app = Typer(no_args_is_help=True, help="Work with files of candles.")

_LISTED = 10


@app.command()
def check(
    file: Annotated[str, Argument(metavar="FILE", help="A file, zip archive, folder or quoted glob.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show a file's span, timeframe, gaps, duplicates, impossible candles and suspect jumps."""
    from whybt.engine.config import load_config
    from whybt.market.files import read_candles

    summary = read_candles(file, load_config(None, overrides or ()).data).summary()
    if as_json:
        print_json(summary)
    else:
        say(_summary_text(summary))


def _summary_text(summary: dict[str, Any]) -> str:
    gaps = [f"{moment(g['start'])} to {moment(g['end'])}, {g['missing']:,} missing" for g in summary["gaps"]]
    jumps = [f"{moment(jump['time'])}, {jump['change']:+,.1%}" for jump in summary["suspect_jumps"]]
    return "\n".join(
        [
            f"{summary['rows']:,} candles of {summary['timeframe']}, {summary['symbol'] or 'symbol unknown'}",
            f"Open times: {moment(summary['first'])} to {moment(summary['last'])} UTC",
            f"Last close: {amount(summary['last_close'])}",
            f"Duplicates dropped: {summary['duplicates']:,}",
            f"Impossible candles dropped: {summary['impossible']:,}",
            *_listing("Gaps", gaps),
            *_listing("Suspect jumps from the previous close", jumps),
            *(f"Note: {note}" for note in summary["notes"]),
        ]
    )


def _listing(title: str, items: list[str]) -> list[str]:
    more = [f"and {len(items) - _LISTED:,} more, which --json lists"] if len(items) > _LISTED else []
    return [f"{title}: {len(items):,}", *(f"  {item}" for item in items[:_LISTED] + more)]
