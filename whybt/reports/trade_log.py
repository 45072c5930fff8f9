"""A run's trades as a table for the terminal."""

from collections.abc import Iterable

from whybt.ledger.entries import Entry
from whybt.reports.reasons import strength
from whybt.reports.story import main_driver
from whybt.reports.terminal import SYNTHETIC, amount, moment, table

_COLUMNS = {
    "id": ">",
    "symbol": "<",
    "filled (UTC)": "<",
    "side": "<",
    "price": ">",
    "quantity": ">",
    "reason": "<",
    "signal": ">",
    "main driver": "<",
    "same signal": "<",
}


def trades_text(trades: Iterable[Entry], *, synthetic: bool) -> str:
    rows, align = [tuple(_COLUMNS), *map(_trade_row, trades)], "".join(_COLUMNS.values())
    if len({row[1] for row in rows[1:]}) == 1:
        rows, align = [(row[0], *row[2:]) for row in rows], align[0] + align[2:]
    lines = table(rows, align) if rows[1:] else ["This run made no trades."]
    return "\n".join([SYNTHETIC, "", *lines] if synthetic else lines)


def _trade_row(trade: Entry) -> tuple[str, ...]:
    return (
        str(trade["id"]),
        trade["symbol"],
        moment(trade["filled_at"]),
        trade["side"],
        amount(trade["price"]),
        amount(trade["quantity"]),
        trade["reason"].replace("_", " "),
        strength(trade),
        main_driver(trade),
        _band(*trade["what_if"]["close_band"]) if trade["what_if"] else "",
    )


def _band(low: float | None, high: float | None) -> str:
    if low and high:
        return f"{amount(low)} to {amount(high)}"
    return f"above {amount(low)}" if low else f"below {amount(high)}" if high else "any"
