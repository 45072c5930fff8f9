"""Add a signal and explanations to your own backtrader strategy. The four marked lines are all it takes."""

import backtrader as bt

import whybt  # 1


class Bracketed(bt.Strategy):
    def __init__(self):
        self.average = bt.ind.SMA(period=50)
        self.signal = whybt.Signal(self.data, overrides={"data.start": "2006-01"})  # 2

    def next(self):
        close, busy = self.data.close[0], self.position or self.broker.get_orders_open()
        if not busy and close > self.average[0] and self.signal[0] > 0:  # 3
            self.buy_bracket(size=1, price=close, stopprice=0.97 * close, limitprice=1.03 * close)


cerebro = bt.Cerebro()
cerebro.adddata(bt.feeds.PandasData(dataname=whybt.demo_candles()))
cerebro.broker.setcommission(commission=0.001)
cerebro.addstrategy(Bracketed)
cerebro.addanalyzer(whybt.Recorder)  # 4
[strategy] = cerebro.run()
print(strategy.analyzers.recorder.run.explain(2))
