"""The records of a ledger. Times are milliseconds since 1970 UTC, and amounts are exact decimals."""

import json
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple

from whybt.market.costs import MarketRules, Side

Json = Annotated[str, "JSON text"]
Action = Literal["buy", "sell", "hold"]
Reason = Literal[
    "signal",
    "filter_closed",
    "already_long",
    "already_flat",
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
ROUTINE_REASONS = ("signal", "already_long", "already_flat", "filter_closed")
Mode = Literal["replay", "paper", "rehearsal"]
CommandName = Literal["halt", "resume", "flatten", "settle"]


class Header(NamedTuple):
    mode: Mode
    created_at: int
    settings: Json
    versions: Json


class Market(NamedTuple):
    """A symbol's data, and the decision times that the run covers. A live run has no end."""

    symbol: str
    timeframe: int
    trades_from: int
    trades_until: int | None
    source: str
    synthetic: bool
    notes: Json
    rules: Json


def market_rules(market: Market) -> MarketRules:
    return MarketRules.from_texts(json.loads(market.rules))


class Candle(NamedTuple):
    symbol: str
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float


class StoredModel(NamedTuple):
    """A model fitted on rows decided from `trained_from`, whose labels were known by `trained_until`."""

    symbol: str
    id: int
    hash: str
    decides_from: int
    decides_until: int
    trained_from: int
    trained_until: int
    rows: int
    alpha: float
    validation_return: float | None
    state: Json


class Decision(NamedTuple):
    """`value` is the account's at the close. `level` is the value at which a loss guard tripped."""

    symbol: str
    decided_at: int
    model_id: int
    score: float
    filter_open: bool
    action: Action
    reason: Reason
    value: float
    level: float | None


class Order(NamedTuple):
    """A market order for a `quantity` of the base asset, or one to `spend` an amount of the quote asset.

    `other_cash` and `other_position` are what the venue's account held then, beyond the run's own.
    """

    symbol: str
    id: int
    decided_at: int
    side: Side
    quantity: Decimal | None
    spend: Decimal | None
    client_id: str | None = None
    other_cash: Decimal | None = None
    other_position: Decimal | None = None


class Fill(NamedTuple):
    """`quantity` of the base asset changed hands for `value` of the quote asset, both before the fee.

    `fee` came out of the asset received. Fees in any other asset, such as BNB, came from outside the run's
    budget: `other_fees` is their worth in the quote asset, and `receipt`, the venue's report, lists them.
    """

    symbol: str
    id: int
    order_id: int
    filled_at: int
    price: Decimal
    quantity: Decimal
    value: Decimal
    fee: Decimal
    fee_currency: str
    cash_after: Decimal
    position_after: Decimal
    other_fees: Decimal = Decimal(0)
    receipt: Json | None = None


class Unfilled(NamedTuple):
    """An order that ended without a fill.

    A deferred one was refused for a cause that passes. An unresolved one may have had a fill that a reset erased.
    """

    symbol: str
    order_id: int
    cause: Literal[
        "below_minimum", "no_next_candle", "deferred", "rejected", "expired", "not_placed", "unresolved"
    ]
    detail: str | None = None


class Restatement(NamedTuple):
    """New balances, because the venue no longer holds the old ones. `written_off` is their loss of value."""

    symbol: str
    at: int
    cause: Literal["reset", "shortfall"]
    cash_after: Decimal
    position_after: Decimal
    written_off: Decimal


class Explanation(NamedTuple):
    """One explainer's answer on a decision, or the error with which it failed."""

    symbol: str
    decided_at: int
    name: str
    content: Json | None
    error: str | None


class Event(NamedTuple):
    at: int
    kind: Literal["started", "stopped", "finished", "unresolved", "ignored"] | CommandName
    command_id: int | None = None
    detail: str | None = None


Record = (
    Header
    | Market
    | Candle
    | StoredModel
    | Decision
    | Order
    | Fill
    | Unfilled
    | Restatement
    | Explanation
    | Event
)
