"""The trading rule as a pure function: long only, all in or all out."""

from whybt.ledger.records import Action, Reason
from whybt.signals.provider import is_up


def decide(score: float, *, filter_open: bool, long: bool) -> tuple[Action, Reason]:
    if not filter_open:
        return "sell" if long else "hold", "filter_closed"
    if is_up(score):
        return ("hold", "already_long") if long else ("buy", "signal")
    return ("sell", "signal") if long else ("hold", "already_flat")
