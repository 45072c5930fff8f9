"""What a user's strategy did, as the records of a replay."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from operator import itemgetter
from typing import Any

import backtrader as bt
import numpy as np

from whybt.engine.config import load_config
from whybt.engine.guest.bars import Bars, is_synthetic, origin
from whybt.engine.guest.signals import FeedSignals
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.engine.storing import Played
from whybt.ledger.records import Action, Decision, Fill, Order, Record, Unfilled
from whybt.market.candles import Candles
from whybt.market.costs import EXACT, Side, as_decimal
from whybt.market.joining import joined
from whybt.market.times import Period
from whybt.signals.table import FeatureTable

_KINDS = {
    bt.Order.Market: "market",
    bt.Order.Close: "market-on-close",
    bt.Order.Limit: "limit",
    bt.Order.Stop: "stop",
    bt.Order.StopLimit: "stop-limit",
    bt.Order.StopTrail: "trailing stop",
    bt.Order.StopTrailLimit: "trailing stop-limit",
    bt.Order.Historical: "historical",
}
_ENDINGS: dict[int, Any] = {
    bt.Order.Canceled: ("cancelled", None),
    bt.Order.Expired: ("expired", None),
    bt.Order.Margin: ("rejected", "the broker had too little cash"),
    bt.Order.Rejected: ("rejected", None),
}


# A record, after its time and its rank at that time.
_Ranked = tuple[tuple[int, int, int], Record]


@dataclass
class Placed:
    """`bar` is the asset's deciding one, and `bars` are of the order's feed. Each fill has the position after it."""

    asset: Asset
    bar: int
    bars: Bars
    order: Any
    price: float
    status: int = bt.Order.Created
    fills: list[tuple[int, Any, float]] = field(default_factory=list)

    @property
    def side(self) -> Side:
        return "buy" if self.order.isbuy() else "sell"

    def records(self, decided_at: int) -> Iterator[_Ranked]:
        """The cash after a fill is counted later, once all symbols are merged."""
        order, ref, symbol = self.order, self.order.ref, self.asset.symbol
        kind, size = _KINDS[order.exectype], as_decimal(abs(order.created.size))
        price = None if kind.startswith("market") else as_decimal(self.price)
        parent = order.parent and order.parent.ref
        placed = Order(
            symbol, ref, decided_at, self.side, size, None, kind=kind, price=price, parent_id=parent
        )
        yield (decided_at, 1, ref), placed
        for number, bit, position in self.fills:
            # A fill at the deciding close, by cheat-on-close, is stamped with that bar.
            at = max(int(self.bars.open_times(np.array([bit.dt]))[0]), decided_at)
            paid, quantity = as_decimal(bit.price), as_decimal(abs(bit.size))
            amounts = paid, quantity, EXACT.multiply(paid, quantity), as_decimal(bit.comm)
            after = symbol.split("/")[1], Decimal(0), as_decimal(position)
            yield (at, 2, number), Fill(symbol, number, ref, at, self.side, *amounts, *after)
        if not self.fills:
            yield (
                (decided_at, 3, ref),
                Unfilled(symbol, ref, *_ENDINGS.get(self.status, ("no_next_candle", None))),
            )


@dataclass
class Asset:
    """The feeds of one symbol. Decisions are dated by `bars`, which is its signal's feed if it has one."""

    symbol: str
    bars: Bars
    source: FeedSignals | None
    values: list[float] = field(default_factory=list)
    positions: dict[int, float] = field(default_factory=dict)
    orders: list[Placed] = field(default_factory=list)

    def first_time(self) -> int:
        """Of its first signal or order. Earlier bars only trained the model, and count in no result."""
        signalled = (bar for bar, each in enumerate(self.source.signals if self.source else ()) if each)
        bars = [*islice(signalled, 1), *(each.bar for each in self.orders), max(len(self.bars) - 2, 0)]
        return int(self.bars.candles().close_time[min(bars)])

    def played(self, cash: float, start: int, notes: tuple[str, ...]) -> Played:
        source, feed = self.source, self.bars.feed
        plan = (
            source.plan
            if source
            else Plan.of(load_config(None, "model.provider=buy_and_hold", "filter.edges="))
        )
        as_run = {"data.file": None, "data.history_start": None, "account.cash": cash}
        plan = replace(plan, config=load_config(plan.config, as_run))
        candles, joins = joined(self.bars.candles(), plan.config.data)
        name = f"a {type(origin(feed)).__name__} feed"
        history = History(
            self.symbol, candles, name, int(candles.time[0]), is_synthetic(feed), (*joins, *notes)
        )
        trading = Period(max(start, int(candles.close_time[0])), candles.last_close_time)
        records = [record for _, record in sorted(self._records(candles, trading), key=itemgetter(0))]
        table = FeatureTable.of(plan.panel.features, candles)
        return Played(plan, history, trading, table, source.fits if source else (), records)

    def _records(self, candles: Candles, trading: Period) -> Iterator[_Ranked]:
        times, closes, actions = candles.close_time.tolist(), candles.close.tolist(), dict[int, Action]()
        for placed in self.orders:
            actions.setdefault(placed.bar, placed.side)
            yield from placed.records(times[placed.bar])
        for bar in range(candles.decided_in(trading).start, len(candles)):
            signal = self.source.signals[bar] if self.source else None
            model_id, score, filter_open = signal[:3] if signal else (None, None, False)
            seen = (self.symbol, times[bar], model_id, score, filter_open, None)
            action = actions.get(bar, "hold")
            yield (times[bar], 0, 0), Decision(*seen, action, "own_strategy", closes[bar], self.values[bar])
