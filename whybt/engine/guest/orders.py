"""Follows a user's strategy, and turns what it did into the records of a replay."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from operator import itemgetter
from typing import Any

import backtrader as bt
import numpy as np

from whybt.engine.config import load_config
from whybt.engine.guest.bars import Bars, is_synthetic, origin, symbol_of
from whybt.engine.guest.signals import FeedSignals
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.engine.storing import Played
from whybt.errors import InputError
from whybt.ledger.records import Decision, Fill, Order, Record, Unfilled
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


@dataclass
class _Asset:
    """The feeds of one symbol. Decisions are dated by `bars`, which is its signal's feed if it has one."""

    symbol: str
    bars: Bars
    source: FeedSignals | None
    values: list[float] = field(default_factory=list)
    positions: dict[int, float] = field(default_factory=dict)


@dataclass
class _Placed:
    """`bar` is the deciding one, and `order` is as it was first seen. Each fill has the position after it."""

    asset: _Asset
    bar: int
    order: Any
    price: float
    status: int
    fills: list[tuple[int, Any, float]] = field(default_factory=list)


class Witness:
    def __init__(self, strategy: Any, sources: Sequence[FeedSignals]) -> None:
        self._strategy = strategy
        self._starting_cash, self._fill_count, self._orders = (
            float(strategy.broker.getcash()),
            0,
            dict[int, _Placed](),
        )
        self._bars = {id(feed): Bars(feed) for feed in strategy.datas}
        self._assets, self._asset_of = dict[str, _Asset](), dict[int, _Asset]()
        for source in sources:
            self._bars[id(source.bars.feed)] = source.bars.fresh()
            self._add(source.bars.feed, source)
        for feed in strategy.datas:
            self._add(feed, None)

    def on_bar(self) -> None:
        """After the strategy's `next`."""
        for bars in self._bars.values():
            bars.follow()
        value = self._strategy.broker.getvalue()
        for asset in self._assets.values():
            asset.values += [value] * (len(asset.bars) - len(asset.values))

    def on_order(self, order: Any) -> None:
        if order.ref not in self._orders:
            asset, cerebro = self._asset_of[id(origin(order.data))], self._strategy.env.p
            # An order is first announced on the bar after its decision, or at that bar's open if it cheats.
            # Only with quicknotify can one that answers a fill be announced on its own bar.
            at_once = (
                cerebro.quicknotify
                and not cerebro.cheat_on_open
                and order.plen > len(self._bars[id(order.data)])
            )
            bar = max(len(asset.bars.feed if at_once else asset.bars) - 1, 0)
            self._orders[order.ref] = _Placed(asset, bar, order, order.created.price, order.status)
        placed = self._orders[order.ref]
        placed.status = order.status
        for bit in order.executed.iterpending():
            placed.asset.positions[id(order.data)] = bit.psize
            self._fill_count += 1
            placed.fills.append((self._fill_count, bit, sum(placed.asset.positions.values())))

    def played(self) -> list[Played]:
        """Each symbol that had a signal or an order."""
        # Orders of the last bar are never announced.
        for order in list(getattr(self._strategy.broker, "notifs", ())):
            if order and order.owner is self._strategy:
                self.on_order(order)
        traded = {each.asset.symbol for each in self._orders.values()}
        assets = [each for each in self._assets.values() if each.source or each.symbol in traded]
        return [self._played(asset, self._starting_cash / len(assets)) for asset in assets]

    def _add(self, feed: Any, source: FeedSignals | None) -> None:
        commission = self._strategy.broker.getcommissioninfo(feed)
        if not commission.stocklike or commission.p.mult != 1:
            raise InputError("whybt records spot trades, and this broker has a futures margin or multiplier.")
        known = self._asset_of.get(id(origin(feed)))
        unnamed = f"ASSET{len(self._assets) + 1 if self._assets else ''}/CASH"
        symbol = (
            (source and source.plan.config.data.symbol)
            or (known and known.symbol)
            or symbol_of(feed)
            or unnamed
        )
        if source and (known or symbol in self._assets):
            raise InputError(
                f"{symbol} has two whybt.Signal lines, and a trade can have one explanation. Make them one with "
                "whybt.Combined, or if they are different assets, give the feeds different names."
            )
        asset = self._assets.setdefault(symbol, _Asset(symbol, self._bars[id(feed)], source))
        self._asset_of[id(origin(feed))] = asset

    def _played(self, asset: _Asset, cash: float) -> Played:
        candles, source = asset.bars.candles(), asset.source
        plan = (
            source.plan
            if source
            else Plan.of(load_config(None, "model.provider=buy_and_hold", "filter.edges="))
        )
        ignored = {"data.file": None, "data.history_start": None, "account.cash": cash}
        plan = replace(plan, config=load_config(plan.config, ignored))
        candles, notes = joined(candles, plan.config.data)
        origin_name = type(origin(asset.bars.feed)).__name__
        history = History(
            asset.symbol,
            candles,
            f"a {origin_name} feed",
            int(candles.time[0]),
            is_synthetic(asset.bars.feed),
            notes,
        )
        trading = Period(int(candles.close_time[0]), candles.last_close_time)
        records = [record for *_, record in sorted(self._records(asset, candles), key=itemgetter(0, 1, 2))]
        return Played(
            plan,
            history,
            trading,
            FeatureTable.of(plan.panel.features, candles),
            source.fits if source else (),
            records,
        )

    def _records(self, asset: _Asset, candles: Candles) -> Iterator[tuple[int, int, int, Record]]:
        """Each record, after its time and its rank at that time. The cash is counted once all symbols are merged."""
        symbol, times, actions = asset.symbol, candles.close_time.tolist(), dict[int, Side]()
        for ref, placed in self._orders.items():
            if placed.asset is asset:
                actions.setdefault(placed.bar, "buy" if placed.order.isbuy() else "sell")
                yield from self._of_order(ref, placed, times[placed.bar])
        signals = asset.source.signals if asset.source else [None] * len(times)
        for bar, (time, signal, close) in enumerate(
            zip(times, signals, candles.close.tolist(), strict=False)
        ):
            model_id, score, filter_open = signal[:3] if signal else (None, None, False)
            yield (
                time,
                0,
                0,
                Decision(
                    symbol,
                    time,
                    model_id,
                    score,
                    filter_open,
                    None,
                    actions.get(bar, "hold"),
                    "own_strategy",
                    close,
                    asset.values[bar],
                ),
            )

    def _of_order(self, ref: int, placed: _Placed, decided_at: int) -> Iterator[tuple[int, int, int, Record]]:
        order, symbol = placed.order, placed.asset.symbol
        side: Side = "buy" if order.isbuy() else "sell"
        kind, size = _KINDS[order.exectype], as_decimal(abs(order.created.size))
        price = None if kind.startswith("market") else as_decimal(placed.price)
        parent = order.parent and order.parent.ref
        yield (
            decided_at,
            1,
            ref,
            Order(symbol, ref, decided_at, side, size, None, kind=kind, price=price, parent_id=parent),
        )
        for number, bit, position in placed.fills:
            # A fill at the deciding close, by cheat-on-close, is stamped with that bar.
            at = max(int(self._bars[id(order.data)].open_times(np.array([bit.dt]))[0]), decided_at)
            paid, quantity, fee = (as_decimal(abs(each)) for each in (bit.price, bit.size, bit.comm))
            amounts = paid, quantity, EXACT.multiply(paid, quantity), fee.copy_sign(as_decimal(bit.comm))
            yield (
                at,
                2,
                number,
                Fill(
                    symbol,
                    number,
                    ref,
                    at,
                    side,
                    *amounts,
                    symbol.split("/")[1],
                    Decimal(0),
                    as_decimal(position),
                ),
            )
        if not placed.fills:
            yield (
                decided_at,
                3,
                ref,
                Unfilled(symbol, ref, *_ENDINGS.get(placed.status, ("no_next_candle", None))),
            )
