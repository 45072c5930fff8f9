"""The Cerebro of a replay."""

from typing import Any

import backtrader as bt


class ReplayCerebro(bt.Cerebro):
    """For one preloaded feed and one strategy, with no indicator, analyzer, observer, writer or timer.

    backtrader's own loop asks after each of those on every bar, which takes longer than the trading. A test holds
    that both loops give the same records.
    """

    params = (("stdstats", False),)

    def _runonce(self, strategies: list[Any]) -> None:
        [strategy], [feed] = strategies, self.datas
        lines, wallet = list(feed.lines), self.broker.wallet
        for bar in range(feed.buflen()):
            for line in lines:
                line._idx, line.lencount = bar, bar + 1
            if wallet.open_order:
                self._brokernotify()
            strategy.next()
