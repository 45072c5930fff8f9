"""Commands that put a question of your own to the model behind one decision."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

import whybt
from whybt.cli.options import AsJson, Overwrite, RunArgument, Symbol, TradeId, TrustCode
from whybt.reports.terminal import say, show

app = Typer()

At = Annotated[str | None, Option(metavar="TIME", help="In place of an id, any decision's UTC time.")]
Kind = Literal["trend", "breakout", "breakdown", "range", "var", "roi", "drawdown"]

_BAND, _CANDLES, _SEARCH = "A target band", "Changed candles", "What the search may change"


@app.command()
def whatif(
    run: RunArgument,
    trade_id: TradeId = None,
    at: At = None,
    above: Annotated[
        float | None, Option(metavar="PRICE", help="The least last forecast close.", rich_help_panel=_BAND)
    ] = None,
    below: Annotated[
        float | None, Option(metavar="PRICE", help="The most last forecast close.", rich_help_panel=_BAND)
    ] = None,
    band: Annotated[Kind | None, Option(help="A band from the history.", rich_help_panel=_BAND)] = None,
    change: Annotated[
        float | None,
        Option(help="The fraction for trend, roi or drawdown. Default: 0.05.", rich_help_panel=_BAND),
    ] = None,
    width: Annotated[
        float | None, Option(help="A trend's deviations each way. Default: 1.", rich_help_panel=_BAND)
    ] = None,
    confidence: Annotated[float | None, Option(help="For var. Default: 0.95.", rich_help_panel=_BAND)] = None,
    candle: Annotated[
        list[str] | None,
        Option(
            metavar="CHANGE",
            help="Such as close=61000, or volume@2=+50% for two candles earlier. Repeatable.",
            rich_help_panel=_CANDLES,
        ),
    ] = None,
    candles: Annotated[
        str | None,
        Option(metavar="FILE", help="They replace those of their times.", rich_help_panel=_CANDLES),
    ] = None,
    vary: Annotated[
        str | None,
        Option(metavar="SERIES", help="Such as close,volume. Default: all.", rich_help_panel=_SEARCH),
    ] = None,
    last: Annotated[
        int | None, Option(metavar="N", help="Only the last N candles.", rich_help_panel=_SEARCH)
    ] = None,
    reach: Annotated[
        float | None,
        Option(help="The most a price moves. Default: the run's search_range.", rich_help_panel=_SEARCH),
    ] = None,
    distance: Annotated[
        Literal["l2", "l1"] | None,
        Option(help="l2: many small changes. l1: a few large ones.", rich_help_panel=_SEARCH),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The picture. Default: RUN/whatif.html, unless --json.")
    ] = None,
    overwrite: Overwrite = False,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Ask what would have changed a decision.

    Finds the nearest history that reverses its signal or reaches your band, or scores your changed candles.
    """
    from whybt.api.files import claim

    opened = whybt.Run(run, symbol=symbol, trust_code=trust_code)
    answer = opened.whatif(
        trade_id,
        at=at,
        band=band,
        above=above,
        below=below,
        change=change,
        width=width,
        confidence=confidence,
        candle=candle or (),
        candles=candles,
        vary=vary,
        last=last,
        reach=reach,
        distance=distance,
    )
    if out:
        claim(out, overwrite)
    show(answer.entry, lambda _: repr(answer), as_json=as_json)
    if out or not as_json:
        say(f"\nPicture: {answer.write(out or opened.ledger.store.beside('whatif.html'))}", error=as_json)


@app.command()
def lags(
    run: RunArgument,
    trade_id: TradeId = None,
    at: At = None,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Show a decision's SHAP values by feature and by how many candles back."""
    found = whybt.Run(run, symbol=symbol, trust_code=trust_code).lags(trade_id, at=at)
    show(found.entry, lambda _: repr(found), as_json=as_json)
