"""Follows a user's strategy through its backtest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from whybt.engine.guest.bars import Bars, origin, symbol_of
from whybt.engine.guest.orders import Asset, Placed
from whybt.engine.guest.signals import FeedSignals
from whybt.engine.storing import Played
from whybt.errors import InputError

# Every other way in which a strategy orders, such as close and buy_bracket, calls these.
_PLACERS = ("buy", "sell")


class Witness:
    def __init__(self, strategy: Any, sources: Sequence[FeedSignals]) -> None:
        if len(strategy.env.strats) > 1:
            raise InputError(
                "whybt.Recorder needs one strategy in the Cerebro, since strategies share their positions."
            )
        self._strategy, self._cash = strategy, float(strategy.broker.getcash())
        self._cycles = self._fills = 0
        self._orders: dict[int, Placed] = {}
        self._bars = {id(feed): Bars(feed) for feed in strategy.datas}
        self._assets, self._asset_of = dict[str, Asset](), dict[int, Asset]()
        for source in sources:
            self._bars[id(source.bars.feed)] = source.bars.fresh()
            self._add(source.bars.feed, source)
        for feed in strategy.datas:
            self._add(feed, None)
        # Orders are announced a bar late, or in some modes at once, so only the call tells when one was placed.
        for name in _PLACERS:
            setattr(strategy, name, partial(self._place, getattr(strategy, name)))

    def on_bar(self) -> None:
        """After the strategy's `next`."""
        self._cycles = len(self._strategy)
        for bars in self._bars.values():
            bars.follow()
        value = self._strategy.broker.getvalue()
        for asset in self._assets.values():
            asset.values += [value] * (len(asset.bars) - len(asset.values))

    def on_order(self, order: Any) -> None:
        placed = self._orders.get(order.ref) or self._note(order, sees_this_bar=False)
        placed.status = order.status
        for bit in order.executed.iterpending():
            placed.asset.positions[id(order.data)] = bit.psize
            self._fills += 1
            placed.fills.append((self._fills, bit, sum(placed.asset.positions.values())))

    def played(self) -> list[Played]:
        """Each symbol that had a signal or an order, from the first of those on."""
        for name in _PLACERS:
            delattr(self._strategy, name)
        assets = [each for each in self._assets.values() if each.source or each.orders]
        start, notes = min(each.first_time() for each in assets), self._unexplained_cash()
        return [asset.played(self._cash / len(assets), start, notes) for asset in assets]

    def _place(self, place: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if order := place(*arguments, **options):
            # In next_open, in a timer and under quicknotify, the indicators still show the bar before.
            self._note(order, sees_this_bar=len(self._strategy) > self._cycles)
        return order

    def _note(self, order: Any, *, sees_this_bar: bool) -> Placed:
        asset = self._asset_of[id(origin(order.data))]
        bar = max(len(asset.bars.feed if sees_this_bar else asset.bars) - 1, 0)
        placed = self._orders[order.ref] = Placed(
            asset, bar, self._bars[id(order.data)], order, order.created.price
        )
        asset.orders.append(placed)
        return placed

    def _unexplained_cash(self) -> tuple[str, ...]:
        bits = (bit for placed in self._orders.values() for _, bit, _ in placed.fills)
        cash = self._cash - sum(bit.size * bit.price + bit.comm for bit in bits)
        positions = ((self._strategy.getposition(bars.feed).size, bars) for bars in self._bars.values())
        held = sum(size * float(bars.candles(last=1).close[0]) for size, bars in positions if size)
        gap = self._strategy.broker.getvalue() - cash - held
        note = f"The broker ended {gap:+,.2f} from what its fills explain, as after add_cash. That is not counted."
        return (note,) if abs(gap) > 1e-6 * self._cash else ()

    def _add(self, feed: Any, source: FeedSignals | None) -> None:
        commission = self._strategy.broker.getcommissioninfo(feed)
        if not commission.stocklike or commission.p.mult != 1:
            raise InputError("whybt records spot trades, and this broker has a futures margin or multiplier.")
        known = self._asset_of.get(id(origin(feed)))
        named = (source and source.plan.config.data.symbol) or (known and known.symbol) or symbol_of(feed)
        symbol = named or f"ASSET{len(self._assets) + 1 if self._assets else ''}/CASH"
        if source and (known or symbol in self._assets):
            raise InputError(
                f"{symbol} has two whybt.Signal lines, and a trade can have one explanation. Make them one with "
                "whybt.Combined, or if they are different assets, give the feeds different names."
            )
        asset = self._assets.setdefault(symbol, Asset(symbol, self._bars[id(feed)], source))
        self._asset_of[id(origin(feed))] = asset
