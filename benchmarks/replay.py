"""The replay of given signals, against stock backtrader and against backtesting.py."""

import warnings
from contextlib import redirect_stderr
from io import StringIO
from tempfile import TemporaryDirectory

import backtesting
import backtrader as bt

import whybt
from benchmarks.timing import race, report
from whybt.brokers.wallet import Wallet
from whybt.engine.plan import policy_of
from whybt.engine.replay import trade
from whybt.ledger.records import Decision, Fill, Record
from whybt.signals.thresholds import Thresholds
from whybt.strategies.policy import Signal


class Stock(bt.Strategy):
    def __init__(self, up: list[bool], fills: list[int]) -> None:
        self.up, self.fills = up, fills

    def next(self) -> None:
        bar = len(self) - 1
        if bar == len(self.up):
            return
        if self.up[bar] and not self.position:
            # With all of the cash, the stock broker rejects the order for margin.
            self.buy(size=0.98 * self.broker.getcash() / self.data.close[0])
        elif not self.up[bar] and self.position:
            self.close()

    def notify_order(self, order: bt.Order) -> None:
        if order.status == order.Completed:
            self.fills.append(order.ref)


class Bare(backtesting.Strategy):
    up: list[bool] | None = None

    def init(self) -> None:
        pass

    def next(self) -> None:
        bar = len(self.data) - 1
        if bar == len(self.up):
            return
        if self.up[bar] and not self.position:
            self.buy(size=0.98)
        elif not self.up[bar] and self.position:
            self.position.close()


def compare(file: str) -> None:
    for name, overrides in (("Open filter", []), ("no filter", ["filter.edges=[]"])):
        with TemporaryDirectory() as out:
            run = whybt.backtest(data=file, start="2020-10", end="2025-09", overrides=overrides, out=out)
            _compare_signals(name, run)


def _compare_signals(name: str, run: whybt.Run) -> None:
    decisions = run.ledger.read(Decision)
    candles = run.ledger.candles()[-len(decisions) - 1 :]
    frame = candles.to_frame().tz_localize(None)
    signals = {each.decided_at: Signal(each.model_id, each.score, each.filter_open) for each in decisions}
    up = [each.filter_open and each.score > 0 for each in decisions]
    config = whybt.Config()
    records: list[Record] = []
    stock_fills: list[int] = []

    def ours() -> None:
        records.clear()
        trade(
            candles,
            Wallet("BASE/QUOTE", config.account),
            policy_of(config, Thresholds()),
            signals.get,
            records.append,
        )

    def stock() -> None:
        stock_fills.clear()
        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=frame))
        cerebro.broker.setcommission(commission=0.001)
        cerebro.addstrategy(Stock, up=up, fills=stock_fills)
        cerebro.run()

    def bare() -> int:
        # It trades whole units only, so it is given more cash.
        test = backtesting.Backtest(frame.rename(columns=str.title), Bare, cash=1e12, commission=0.001)
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            found = test.run(up=up)._strategy
        return 2 * len(found.closed_trades) + len(found.trades)

    job = f"Replay of {len(candles):,} candles, {name}"
    report(job, "stock backtrader", *race(ours, stock, rounds=7))
    report(job, "backtesting.py", *race(ours, bare, rounds=7))
    fills = sum(isinstance(each, Fill) for each in records)
    print(f"  fills: whybt {fills}, stock backtrader {len(stock_fills)}, backtesting.py {bare()}")
