"""The trading rule as pure functions: long only, all in or all out."""

from typing import Literal, overload

from whybt.arrays import Bools, Floats

Action = Literal["buy", "sell", "hold"]
Reason = Literal["signal", "filter_closed", "already_long", "already_flat", "below_minimum"]


@overload
def is_up(score: float) -> bool: ...
@overload
def is_up(score: Floats) -> Bools: ...
def is_up(score: float | Floats) -> bool | Bools:
    """Whether to be long after this score. Log-odds above 0 are a probability above 0.5."""
    return score > 0


def decide(score: float, *, filter_open: bool, long: bool) -> tuple[Action, Reason]:
    if not filter_open:
        return "sell" if long else "hold", "filter_closed"
    if is_up(score):
        return ("hold", "already_long") if long else ("buy", "signal")
    return ("sell", "signal") if long else ("hold", "already_flat")
