"""whybt in a user's own Cerebro, with backtrader's stock broker and feeds."""

from itertools import product

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.runs import assert_verifies
from whybt.ledger.records import Unfilled

ACTIVE = (*QUICK, "filter.edges=[]", "model.alpha_max=0.0001")
MARKET = as_frame(random_candles(seed=1, count=1300, gaps=4, reversal=0.2))
CANDLE = pd.Timedelta(hours=4)


class Mine(bt.Strategy):
    """Keeps its own note of when it placed each order, and of each fill."""

    params = (("place", None), ("options", None), ("feed", 0))

    def __init__(self):
        self.why = whybt.Signal(self.datas[self.p.feed], **self.p.options or {"overrides": ACTIVE})
        self.placed, self.filled, self.seen, self.values = {}, [], [], []

    def next(self):
        self.seen.append([line[0] for line in self.why.lines])
        self.values.append(self.broker.getvalue())
        self.note(self.p.place(self))

    def note(self, orders):
        for order in filter(None, orders if isinstance(orders, list) else [orders]):
            self.placed[order.ref] = pd.Timestamp(self.data.datetime.datetime(), tz="UTC").round("s") + CANDLE

    def notify_order(self, order):
        self.filled += [
            (self.placed[order.ref], bit.price, abs(bit.size)) for bit in order.executed.iterpending()
        ]


def idle(strategy):
    return not strategy.broker.get_orders_open() and not strategy.position


def market_orders(strategy):
    if strategy.why[0] > 0 and not strategy.position:
        return strategy.buy(size=10)
    return strategy.close() if strategy.why[0] < 0 else None


def resting_orders(strategy):
    close = strategy.data.close[0]
    if idle(strategy) and strategy.why[0] > 0:
        return strategy.buy(size=10, exectype=bt.Order.Limit, price=close * 0.985, valid=bt.Order.DAY * 2)
    if strategy.position and not strategy.broker.get_orders_open():
        return strategy.sell(size=10, exectype=bt.Order.StopTrail, trailpercent=0.02)
    return None


def brackets(strategy):
    close = strategy.data.close[0]
    if idle(strategy) and strategy.why[0] > 0:
        return strategy.buy_bracket(size=10, price=close, stopprice=close * 0.97, limitprice=close * 1.03)
    return None


def both_ways(strategy):
    """Trades before there is any model, and goes short."""
    return strategy.order_target_size(target=5 if len(strategy) // 40 % 2 else -5)


def play(out, place, *, feeds=None, strategy=Mine, options=None, setup=None, feed=0, **modes):
    cerebro = bt.Cerebro(stdstats=False, **modes)
    for name, each in (feeds or {"ABC/USDT": bt.feeds.PandasData(dataname=MARKET)}).items():
        cerebro.adddata(each, name=name)
    cerebro.broker.setcommission(commission=0.001)
    cerebro.addstrategy(strategy, place=place, options=options, feed=feed)
    cerebro.addanalyzer(whybt.Recorder, out=out)
    if setup:
        setup(cerebro)
    [done] = cerebro.run()
    assert_verifies(done.analyzers.recorder.run)
    return done, done.analyzers.recorder.run


def assert_agrees(strategy, run):
    trades = run.trades()
    assert list(zip(trades.decided_at, trades.price, trades.quantity, strict=True)) == strategy.filled != []
    assert run.equity().account.iloc[-1] == pytest.approx(strategy.broker.getvalue(), rel=1e-12)
    assert trades.cash_after.iloc[-1] == pytest.approx(strategy.broker.getcash(), rel=1e-12)
    for trade in trades[trades.score.notna()].itertuples():
        assert trade.shap["base_value"] + sum(trade.shap["values"].values()) == pytest.approx(trade.score)
    return trades


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    run = whybt.backtest(data=MARKET, overrides=ACTIVE, out=tmp_path_factory.mktemp("run"))
    return run.decisions().set_index("decided_at").score


MODES = [{}, {"runonce": False}, {"preload": False}, {"exactbars": 1}]


@pytest.mark.parametrize(("place", "modes"), list(product([market_orders, resting_orders, brackets], MODES)))
def test_each_fill_is_tied_to_the_decision_that_ordered_it(place, modes, built_in, tmp_path):
    strategy, run = play(tmp_path, place, **modes)
    trades = assert_agrees(strategy, run)
    assert trades.score.tolist() == built_in[trades.decided_at].tolist()
    assert ((trades.filled_at - trades.decided_at).max() > 3 * CANDLE) == (place is not market_orders)
    assert run.equity().account.tolist() == pytest.approx(strategy.values[-len(built_in) - 1 :], rel=1e-12)
    assert run.summary()["start"] == "2021-06-01T00:00:00Z"
    scores = pd.Series(np.array(strategy.seen)[:, 1], MARKET.index + CANDLE)
    assert scores[:-1].tolist() == built_in.reindex(scores.index[:-1], fill_value=0.0).tolist()


def test_a_brackets_exits_belong_to_its_entry(tmp_path):
    _, run = play(tmp_path, brackets)
    entry, exit_ = run.trades().iloc[:2].itertuples()
    assert (exit_.side, exit_.parent_order_id, exit_.decided_at) == ("sell", entry.order_id, entry.decided_at)
    story = " ".join(str(run.explain(2)).split())
    assert f"an exit of the bracket of order {entry.order_id}" in story
    assert "Your strategy placed this order by its own rules. The signal then was up" in story
    assert "cancelled" in {each.cause for each in run.ledger.read(Unfilled)}


def test_trades_before_the_first_model_and_short_sales_are_kept(tmp_path, cli):
    strategy, run = play(tmp_path / "run", both_ways)
    trades = assert_agrees(strategy, run)
    assert trades.position_after.min() == -5
    assert "There was no signal then." in str(run.explain(1))
    assert "no signal then" in str(run.explain(at="2021-01-03"))
    for command in (["trades"], ["summary"], ["status"], ["export", "--format", "csv"], ["diff", "run"]):
        assert cli(command[0], "run", *command[1:]).code == 0


class AtTheOpen(Mine):
    def next_open(self):
        if len(self.data) > 1 and (order := self.order_target_size(target=len(self.data) // 30 % 2)):
            before = pd.Timestamp(self.data.datetime.datetime(-1), tz="UTC").round("s")
            self.placed[order.ref] = before + CANDLE


class Answering(Mine):
    def notify_order(self, order):
        super().notify_order(order)
        if order.isbuy() and order.status == order.Completed:
            self.note(self.sell(size=10, exectype=bt.Order.Limit, price=order.executed.price * 1.01))


def buying(strategy):
    return strategy.buy(size=10) if len(strategy) % 100 == 0 else None


@pytest.mark.parametrize(
    "how",
    [
        {"place": lambda _: None, "strategy": AtTheOpen, "cheat_on_open": True},
        {"place": buying, "strategy": Answering},
        {"place": market_orders, "setup": lambda cerebro: cerebro.broker.set_coc(True)},
        {
            "place": buying,
            "setup": lambda cerebro: cerebro.broker.set_filler(bt.broker.fillers.FixedSize(size=3)),
        },
        {"place": market_orders, "setup": lambda cerebro: cerebro.broker.set_checksubmit(False)},
    ],
)
def test_backtraders_other_ways_to_place_and_fill(how, tmp_path):
    trades = assert_agrees(*play(tmp_path, **how))
    assert (trades.filled_at >= trades.decided_at).all()


class Noting(Mine):
    """Orders from callbacks, and notes the score that it can see there."""

    def start(self):
        self.add_timer(when=bt.timer.SESSION_START, weekdays=[3])
        self.saw = {}

    def notify_timer(self, timer, when):
        self.saw[self.buy(size=1).ref] = self.why.score[0]

    def notify_order(self, order):
        if order.isbuy() and order.status == order.Completed:
            self.saw[self.sell(size=1).ref] = self.why.score[0]


@pytest.mark.parametrize("modes", [{}, {"runonce": False}, {"quicknotify": True}])
def test_an_order_from_a_callback_has_the_signal_that_the_strategy_saw(modes, tmp_path):
    strategy, run = play(tmp_path, lambda _: None, strategy=Noting, **modes)
    stored = run.trades().score.dropna().tolist()
    assert len(stored) > 10
    assert stored[-10:] == [*strategy.saw.values()][: len(run.trades())][-10:]


def test_each_set_of_parameters_gets_its_own_run(tmp_path):
    cerebro = bt.Cerebro(maxcpus=1)
    cerebro.adddata(bt.feeds.PandasData(dataname=MARKET))
    cerebro.optstrategy(Mine, place=[market_orders, brackets])
    cerebro.addanalyzer(whybt.Recorder, out=tmp_path)
    kinds = [set(each.analyzers.recorder.run.trades().order_kind) for [each] in cerebro.run()]
    assert kinds == [{"market"}, {"limit", "stop"}]


def test_cash_that_no_fill_explains_is_no_profit(tmp_path):
    def paid_in(strategy):
        strategy.broker.add_cash(1)
        return market_orders(strategy)

    strategy, run = play(tmp_path, paid_in)
    assert strategy.broker.getvalue() - run.summary()["account"]["final_value"] == pytest.approx(1299)
    assert "+1,299.00 from what its fills explain" in run.summary()["notes"][0]


def test_a_daily_csv_feed_is_dated_by_its_day(tmp_path):
    daily = MARKET.set_axis(pd.date_range("2015-01-01", periods=len(MARKET), tz="UTC", name="time"))
    daily.to_csv(tmp_path / "AAPL.csv", date_format="%Y-%m-%d")
    feed = bt.feeds.GenericCSVData(dataname=str(tmp_path / "AAPL.csv"), dtformat="%Y-%m-%d", openinterest=-1)
    options = {"overrides": [*ACTIVE, "walk_forward.train=12 months", "walk_forward.refit=6 months"]}
    _, run = play(tmp_path / "a", market_orders, feeds={"AAPL": feed}, options=options)
    ours = whybt.backtest(data=daily, out=tmp_path / "b", **options).decisions()
    assert run.summary()["symbol"] == "AAPL/CASH"
    assert run.decisions().dropna(subset="score").score.tolist()[:-1] == ours.score.tolist()


def play_resampled(out, **resampling):
    fine = as_frame(random_candles(seed=2, count=5200, reversal=0.1))
    fine.index = pd.date_range("2021-01-01", periods=len(fine), freq="h", tz="UTC")
    feed = bt.feeds.PandasData(dataname=fine, timeframe=bt.TimeFrame.Minutes, compression=60)

    def setup(cerebro):
        cerebro.resampledata(feed, timeframe=bt.TimeFrame.Minutes, compression=240, **resampling)

    return fine, *play(out, market_orders, feeds={"ABC/USDT": feed}, feed=1, setup=setup)


def test_a_signal_on_a_resampled_copy_explains_orders_on_the_fine_feed(tmp_path):
    fine, strategy, run = play_resampled(tmp_path, boundoff=1)
    trades = run.trades()
    assert (run.summary()["timeframe"], len(trades)) == ("4h", len(strategy.filled))
    assert trades.shap.notna().all()
    assert (trades.decided_at < trades.filled_at).all()
    assert trades.close.tolist() == fine.close[trades.decided_at - pd.Timedelta("1h")].tolist()


def test_a_resampling_that_would_misdate_the_candles_is_refused(tmp_path):
    with pytest.raises(whybt.InputError, match="boundoff=1"):
        play_resampled(tmp_path)


def test_an_average_of_the_score_follows_it(tmp_path):
    class Smoothed(Mine):
        def __init__(self):
            super().__init__()
            self.average = bt.ind.EMA(self.why.score, period=3)

    strategy, _ = play(tmp_path, market_orders, strategy=Smoothed)
    assert 0 < abs(strategy.average[0]) <= max(map(abs, strategy.why.score.array))


def test_several_feeds_share_the_brokers_cash(tmp_path):
    other = as_frame(random_candles(seed=5, count=1300, gaps=9))

    def hedged(strategy):
        if (order := market_orders(strategy)) and len(strategy.datas[1]):
            return [order, strategy.order_target_size(strategy.datas[1], -3 * order.isbuy())]
        return order

    feeds = {
        name: bt.feeds.PandasData(dataname=each) for name, each in (("ABC/USDT", MARKET), ("XYZUSDT", other))
    }
    strategy, run = play(tmp_path, hedged, feeds=feeds)
    summary = run.summary()
    assert list(summary["symbols"]) == ["ABC/USDT", "XYZ/USDT"]
    assert summary["account"]["final_value"] == pytest.approx(strategy.broker.getvalue(), rel=1e-12)
    assert summary["account"]["trades"] == len(strategy.filled)
    assert run.trades().groupby("symbol").shap.count().gt(0).tolist() == [True, False]


def test_it_works_as_a_backtrader_signal_and_under_the_filter(tmp_path):
    cerebro = bt.Cerebro()
    cerebro.adddata(bt.feeds.PandasData(dataname=MARKET), name="ABC/USDT")
    overrides = [*QUICK, "model.alpha_min=0.003"]
    cerebro.add_signal(bt.SIGNAL_LONG, whybt.Signal, overrides=overrides)
    cerebro.addanalyzer(whybt.Recorder, out=tmp_path / "a")
    theirs = cerebro.run()[0].analyzers.recorder.run.trades()
    ours = whybt.backtest(data=MARKET, overrides=overrides, out=tmp_path / "b")
    assert set(ours.decisions().filter_open) == {True, False}
    assert theirs[["decided_at", "side"]].equals(ours.trades()[["decided_at", "side"]])


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"options": {"overrides": ()}}, "gave no signal.*could decide at 2022-07-01"),
        ({"options": {"overrides": ()}, "preload": False}, "gave no signal.*could decide at 2022-07-01"),
        ({"options": {"overrides": ["stops.stop_loss=0.1"]}}, r"\[stops\] is for whybt's own strategy"),
        ({"options": {"overrides": ["data.timeframe=1d"]}}, "less than 1d after"),
        ({"setup": lambda cerebro: cerebro.broker.setcommission(commission=2, margin=100)}, "futures"),
        ({"setup": lambda cerebro: cerebro.addstrategy(bt.Strategy)}, "one strategy"),
        ({"feeds": {"A": bt.feeds.PandasData(dataname=MARKET[::-1])}}, "oldest first"),
    ],
)
def test_what_cannot_work_is_refused(how, message, tmp_path):
    with pytest.raises(whybt.InputError, match=message):
        play(tmp_path, market_orders, **how)
