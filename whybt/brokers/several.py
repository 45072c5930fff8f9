"""One backtrader broker in front of the spot brokers of several symbols."""

from collections.abc import Mapping
from typing import Any

import backtrader as bt

from whybt.brokers.spot import SpotBroker


class SeveralBrokers(bt.BrokerBase):
    def __init__(self, by_symbol: Mapping[str, SpotBroker]) -> None:
        super().__init__()
        self._brokers, self.startingcash = by_symbol, sum(each.startingcash for each in by_symbol.values())

    def getcash(self) -> float:
        return sum(each.getcash() for each in self._brokers.values())

    def getvalue(self, datas: Any = None) -> float:
        return sum(each.getvalue() for each in self._brokers.values())

    def getposition(self, data: Any) -> bt.Position:
        return self._brokers[data._name].getposition(data)

    def get_notification(self) -> bt.Order | None:
        return next((order for each in self._brokers.values() if (order := each.get_notification())), None)

    def buy(self, owner: bt.Strategy, data: Any, size: float, **options: Any) -> bt.Order:
        return self._brokers[data._name].buy(owner, data, size, **options)

    def sell(self, owner: bt.Strategy, data: Any, size: float, **options: Any) -> bt.Order:
        return self._brokers[data._name].sell(owner, data, size, **options)
