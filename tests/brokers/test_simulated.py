from decimal import Decimal, localcontext
from fractions import Fraction

import backtrader as bt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.markets import as_frame, candles_at, only, random_candles, trade_scores
from whybt.brokers.feed import CandleFeed
from whybt.brokers.simulated import SimulatedBroker
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Decision, Fill, Order, Unfilled
from whybt.market.costs import AccountSettings


def test_a_round_trip_worked_by_hand():
    candles = candles_at([90, 100, 200])
    value, records = trade_scores(candles, [1, -1], cash=1010.0, fee=0.001, slippage=0.01)
    buy, sell = ((fill.filled_at, *fill[5:12]) for fill in only(Fill, records))
    assert buy == (candles.time[1], 101, 10, 1010, Decimal("0.01"), "ABC", 0, Decimal("9.99"))
    assert sell == (
        *(candles.time[2], 198, Decimal("9.99"), Decimal("1978.02")),
        *(Decimal("1.97802"), "USDT", Decimal("1976.04198"), 0),
    )
    assert value == 1976.04198


def test_an_all_in_buy_survives_a_gap_up():
    _, records = trade_scores(candles_at([100, 250]), [1])
    [fill] = only(Fill, records)
    assert (fill.quantity, fill.cash_after) == (40, 0)


def test_exactly_the_minimum_can_be_spent():
    _, records = trade_scores(candles_at([3, 3]), [1], cash=5.0)
    assert len(only(Fill, records)) == 1


def test_dust_does_not_count_as_a_position():
    _, records = trade_scores(candles_at([100] * 5), [1, -1, -1, 1], lot_step=0.3)
    assert [each.action for each in only(Decision, records)] == ["buy", "sell", "hold", "buy"]
    assert only(Fill, records)[1].position_after == Decimal("0.2001")


def test_a_position_below_the_minimum_is_sold_once_it_is_worth_enough():
    _, records = trade_scores(candles_at([10, 10, 4, 9, 9]), [1, 1, -1, -1], cash=10.0)
    reasons = [each.reason for each in only(Decision, records)]
    assert reasons == ["signal", "already_long", "below_minimum", "signal"]


def test_orders_that_cannot_fill_are_recorded():
    _, records = trade_scores(candles_at([10, 10, 4], [10, 10, 8]), [1, -1, -1], cash=10.0)
    assert [each.cause for each in only(Unfilled, records)] == ["below_minimum", "no_next_candle"]


def test_a_single_lot_that_the_fee_would_make_unsellable_is_not_bought():
    _, records = trade_scores(candles_at([9000, 9000]), [1], lot_step=1.0)
    assert [each.reason for each in only(Decision, records)] == ["below_minimum"]


def test_the_callers_decimal_context_changes_nothing():
    candles, scores = random_candles(0, count=30), [1, -1] * 14
    with localcontext(prec=4):
        narrow = trade_scores(candles, scores)
    assert narrow == trade_scores(candles, scores)


@given(
    seed=st.integers(0, 10**6),
    price=st.sampled_from([1e-8, 0.3, 7e4]),
    cash=st.sampled_from([6.0, 1e4, 1e12]),
    fee=st.sampled_from([0.0, 0.001, 0.03]),
    slippage=st.sampled_from([0.0, 0.0007]),
    lot_step=st.sampled_from([0.0, 1e-5, 0.1, 7.0]),
)
def test_cash_position_and_fees_reconcile_exactly(seed, price, cash, fee, slippage, lot_step):
    candles = random_candles(seed, count=60, gaps=3, price=price, volatility=0.1)
    scores = np.random.default_rng(seed).normal(size=60)
    value, records = trade_scores(candles, scores, cash=cash, fee=fee, slippage=slippage, lot_step=lot_step)
    orders = {order.id: order for order in only(Order, records)}
    assert len(orders) == len(only(Fill, records)) + len(only(Unfilled, records))
    balance, position = Fraction(cash), Fraction(0)
    for fill in only(Fill, records):
        order, quantity, worth, paid = orders[fill.order_id], *map(Fraction, fill[6:9])
        row, buying = candles.closed_by(order.decided_at), order.side == "buy"
        assert fill.filled_at == candles.time[row]
        assert float(fill.price) == pytest.approx(
            candles.open[row] * (1 + (slippage if buying else -slippage))
        )
        assert abs(worth - quantity * Fraction(fill.price)) < 1e-18
        assert abs(paid - (quantity if buying else worth) * Fraction(str(fee))) < 1e-18
        assert float(worth) >= 5 - 1e-12
        assert not lot_step or quantity % Fraction(str(lot_step)) == 0
        balance += -worth if buying else worth - paid
        position += quantity - paid if buying else -quantity
        assert (fill.cash_after, fill.position_after) == (balance, position)
        assert min(balance, position) >= 0
        # All in or all out: less than a lot is left over.
        assert (balance / Fraction(fill.price) if buying else position) <= lot_step + 1e-18 + 1e-18 / float(
            fill.price
        )
    assert value == pytest.approx(float(balance) + float(position) * candles.close[-1])


class Alternate(bt.Strategy):
    def start(self):
        self.seen, self.profits = [], []

    def next(self):
        self.seen.append((self.data.datetime.datetime(), self.data.close[0], self.broker.getvalue()))
        self.sell(size=self.position.size) if self.position else self.buy(size=2.5)

    def notify_trade(self, trade):
        self.profits.append(trade.pnlcomm)


@pytest.mark.parametrize("preload", [True, False])
def test_without_fees_feed_and_broker_equal_backtraders_own(preload):
    candles = random_candles(0, count=40, gaps=2)
    wallet = Wallet("A/B", AccountSettings(fee=0.0))
    ours, stock = bt.Cerebro(preload=preload), bt.Cerebro()
    ours.setbroker(SimulatedBroker(ours.adddata(CandleFeed(candles, "A/B")), wallet, print))
    stock.adddata(bt.feeds.PandasData(dataname=as_frame(candles)))
    for cerebro in (ours, stock):
        cerebro.addstrategy(Alternate)
    [mine], [theirs] = ours.run(), stock.run()
    assert [bar[:2] for bar in mine.seen] == [bar[:2] for bar in theirs.seen]
    assert [bar[2] for bar in mine.seen] == pytest.approx([bar[2] for bar in theirs.seen])
    assert mine.profits == pytest.approx(theirs.profits)
