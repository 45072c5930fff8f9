"""The trading rule as a pure function: long only, in or out."""

from whybt.ledger.records import Action
from whybt.reasons import Reason
from whybt.signals.thresholds import Direction

# With these no order can be sent at all. Any other obstacle stops a buy, and never an exit.
_NO_ORDERS = ("missed", "unresolved_order")


def decide(
    signal: Direction,
    *,
    filter_open: bool,
    long: bool,
    guard: Reason | None = None,
    obstacle: Reason | None = None,
) -> tuple[Action, Reason]:
    """A tripped `guard` or stop keeps the strategy flat."""
    if obstacle and obstacle in _NO_ORDERS:
        return "hold", obstacle
    if guard or not filter_open:
        return "sell" if long else "hold", guard or "filter_closed"
    if signal == "neutral":
        return "hold", "neutral"
    if signal == "down":
        return ("sell", "signal") if long else ("hold", "already_flat")
    if long:
        return "hold", "already_long"
    return ("hold", obstacle) if obstacle else ("buy", "signal")
