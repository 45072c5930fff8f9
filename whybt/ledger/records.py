"""The records of a ledger. Times are milliseconds since 1970 UTC, and amounts are exact decimals."""

from decimal import Decimal
from typing import Annotated, Literal, NamedTuple

from whybt.market.costs import Side

Json = Annotated[str, "JSON text"]
Action = Literal["buy", "sell", "hold"]
Reason = Literal["signal", "filter_closed", "already_long", "already_flat", "below_minimum"]


class Header(NamedTuple):
    mode: Literal["replay"]
    created_at: int
    settings: Json
    versions: Json


class Market(NamedTuple):
    """A symbol's data, and the decision times that the run covers."""

    symbol: str
    timeframe: int
    trades_from: int
    trades_until: int
    source: str
    synthetic: bool
    notes: Json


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
    symbol: str
    decided_at: int
    model_id: int
    score: float
    filter_open: bool
    action: Action
    reason: Reason


class Order(NamedTuple):
    """A market order for a `quantity` of the base asset, or one to `spend` an amount of the quote asset."""

    symbol: str
    id: int
    decided_at: int
    side: Side
    quantity: Decimal | None
    spend: Decimal | None


class Fill(NamedTuple):
    """`quantity` of the base asset changed hands for `value` of the quote asset, both before the fee."""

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


class Unfilled(NamedTuple):
    """An order that ended without a fill."""

    symbol: str
    order_id: int
    cause: Literal["below_minimum", "no_next_candle"]


class Explanation(NamedTuple):
    """One explainer's answer on a decision, or the error with which it failed."""

    symbol: str
    decided_at: int
    name: str
    content: Json | None
    error: str | None


class Event(NamedTuple):
    at: int
    kind: Literal["finished"]


Record = Header | Market | Candle | StoredModel | Decision | Order | Fill | Unfilled | Explanation | Event
