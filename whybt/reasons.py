"""Why a decision came out as it did."""

from typing import Literal

Reason = Literal[
    "signal",
    "filter_closed",
    "already_long",
    "already_flat",
    "neutral",
    "own_strategy",
    "stop_loss",
    "take_profit",
    "trailing_stop",
    "stopped_out",
    "too_volatile",
    "below_minimum",
    "max_drawdown",
    "daily_loss",
    "halted",
    "flatten",
    "stale_data",
    "price_gap",
    "missed",
    "unresolved_order",
]
SIGNAL_REASONS = ("signal", "already_long", "already_flat", "neutral")
ROUTINE_REASONS = (*SIGNAL_REASONS, "filter_closed", "own_strategy")
STOPS = ("stop_loss", "take_profit", "trailing_stop")
