"""Commands about candles."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import whybt
from whybt.cli.options import AsJson, ConfigArgument, Overrides, Overwrite
from whybt.errors import InputError
from whybt.reports.terminal import amount, moment, show

app = Typer(no_args_is_help=True, help="Check files of candles, and download them.")

_LISTED = 10


@app.command()
def check(
    file: Annotated[str, Argument(metavar="FILE", help="A file, zip archive, folder or quoted glob.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Show a file's span, timeframe, gaps, duplicates, impossible candles and suspect jumps."""
    from whybt.market.files import read_candles

    summary = read_candles(file, whybt.load_config(None, overrides or ()).data).summary()
    show(summary, _summary_text, as_json=as_json)


@app.command()
def fetch(
    config: ConfigArgument = None,
    symbol: Annotated[str | None, Option(help="BASE/QUOTE. Default: BTC/USDT.")] = None,
    timeframe: Annotated[str | None, Option(help="Default: 4h.")] = None,
    exchange: Annotated[str | None, Option(help="Any ccxt exchange. Default: binance.")] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="The first candle (data.history_start).")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write the candles as CSV.")] = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Download candles into the cache. Only what is missing is fetched."""
    from whybt.api.files import claim, save
    from whybt.engine.downloads import series_of
    from whybt.engine.symbols import split
    from whybt.market.files import read_candles

    given = {"symbol": symbol, "timeframe": timeframe, "exchange": exchange, "history_start": since}
    settings = whybt.load_config(config, overrides or (), {f"data.{k}": v for k, v in given.items() if v})
    parts, found = split(settings), {}
    if out and len(parts) > 1:
        raise InputError("--out takes the candles of one symbol. Leave it out, or fetch each with --symbol.")
    if out:
        claim(out, overwrite, (".csv",))
    for each, _ in parts:
        candles, name = whybt.fetch(each), series_of(each.data)[0]
        found[name] = read_candles(candles).summary() | {"symbol": name}
        if out:
            save(out, candles.to_csv(date_format="%Y-%m-%dT%H:%M:%SZ").encode(), overwrite=overwrite)
    text = "\n\n".join(map(_summary_text, found.values()))
    show({"symbols": found} if len(parts) > 1 else found[name], lambda _: text, as_json=as_json)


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
