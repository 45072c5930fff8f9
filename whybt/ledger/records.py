"""The records of a ledger. Times are milliseconds since 1970 UTC, and amounts are exact decimals."""

import json
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

from whybt.market.costs import MarketRules, Side
from whybt.reasons import Reason

Json = Annotated[str, "JSON text"]
Action = Literal["buy", "sell", "hold"]
# A plugin run is a replay in a user's own Cerebro.
Mode = Literal["replay", "plugin", "paper", "rehearsal"]
CommandName = Literal["halt", "resume", "flatten", "settle"]


class Header(NamedTuple):
    mode: Mode
    created_at: int
    versions: Json


class Market(NamedTuple):
    """A symbol's data, settings and features, and the decision times that the run covers. A live run has no end."""

    symbol: str
    timeframe: int
    trades_from: int
    trades_until: int | None
    source: str
    synthetic: bool
    notes: Json
    rules: Json
    settings: Json
    features: Json
    outside: Json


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


class Joined(NamedTuple):
    """What outside tables had published, from the candle that opens at `time` on. `Market.outside` names them."""

    symbol: str
    time: int
    numbers: Json


class StoredModel(NamedTuple):
    """A model fitted on rows decided from `trained_from`, whose labels were known by `trained_until`.

    `edges` are those of the causal graph into the target. The numbers are in the `ModelState` of its hash.
    """

    symbol: str
    id: int
    hash: str
    decides_from: int
    decides_until: int
    trained_from: int
    trained_until: int
    rows: int
    details: Json
    edges: Json


def causal_details(stored: StoredModel) -> dict[str, Any]:
    """Those of the filter's own model, or else of the signal's."""
    details = json.loads(stored.details)
    return dict(details.get("graph", details))


class ModelState(NamedTuple):
    symbol: str
    hash: str
    state: Json


class Decision(NamedTuple):
    """`value` is the account's at the close. `level` is a tripped loss guard's value, or a tripped stop's price.

    `share` is the part of the cash that a buy was to spend. Only a user's own strategy decides with no model.
    """

    symbol: str
    decided_at: int
    model_id: int | None
    score: float | None
    filter_open: bool
    volatility: float | None
    action: Action
    reason: Reason
    close: float
    value: float
    level: float | None = None
    share: float | None = None


class Order(NamedTuple):
    """An order for a `quantity` of the base asset, or one to `spend` an amount of the quote asset.

    `other_cash` and `other_position` are what the venue's account held then, beyond the run's own. Only a
    user's own strategy places other kinds than market orders, or a bracket, whose exits name their parent.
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
    kind: str = "market"
    price: Decimal | None = None
    parent_id: int | None = None


class Fill(NamedTuple):
    """`quantity` of the base asset changed hands for `value` of the quote asset, both before the fee.

    `fee` came out of the asset received, or with a user's own broker, out of the cash. Fees in any other
    asset, such as BNB, came from outside the run's budget: `other_fees` is their worth in the quote asset, and
    `receipt`, the venue's report, lists them.
    """

    symbol: str
    id: int
    order_id: int
    filled_at: int
    side: Side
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
        "below_minimum",
        "no_next_candle",
        "deferred",
        "rejected",
        "expired",
        "not_placed",
        "unresolved",
        "cancelled",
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


class Tally(NamedTuple):
    """The SHA-256 of a symbol's `Market` and candles at an end or a stop. Not all of them show in a decision."""

    symbol: str
    candles: int
    fingerprint: str


class Event(NamedTuple):
    """One with no symbol concerns the whole run."""

    at: int
    kind: (
        Literal["started", "stopped", "finished", "unresolved", "ignored", "late_fit", "outside"]
        | CommandName
    )
    command_id: int | None = None
    detail: str | None = None
    symbol: str | None = None


Record = (
    Header
    | Market
    | Candle
    | Joined
    | StoredModel
    | ModelState
    | Decision
    | Order
    | Fill
    | Unfilled
    | Restatement
    | Explanation
    | Tally
    | Event
)
