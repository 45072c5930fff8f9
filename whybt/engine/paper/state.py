"""A paper run's state. It changes only by records, so the ledger rebuilds it exactly."""

import json

import sqlalchemy as sa

from whybt.brokers.wallet import Group, Wallet
from whybt.engine.config import stored_config
from whybt.ledger.reader import Ledger
from whybt.ledger.records import (
    Decision,
    Event,
    Explanation,
    Fill,
    Market,
    Order,
    Record,
    Restatement,
    StoredModel,
    Unfilled,
    market_rules,
)
from whybt.ledger.schema import TABLES
from whybt.signals.thresholds import Thresholds
from whybt.strategies.guards import Guards, GuardSettings
from whybt.strategies.policy import Policy
from whybt.strategies.stops import Stops

_KINDS = (StoredModel, Decision, Order, Fill, Unfilled, Restatement, Event)


class State:
    """Of one symbol."""

    def __init__(self, market: Market, group: Group) -> None:
        self.config = config = stored_config(market)
        self.wallet = Wallet(market.symbol, config.account, market_rules(market), group)
        self.guards = Guards(config.guards, config.account.cash)
        self.stops = Stops(config.stops, Thresholds())
        self.model: StoredModel | None = None
        self.hashes: set[str] = set()
        self.decision: Decision | None = None
        # Set while the last decision's order has ended without a fill.
        self.unfilled: Unfilled | None = None
        self.table_fault: str | None = None
        self.unexplained: dict[int, tuple[Decision, StoredModel]] = {}
        self._acted: tuple[Decision, StoredModel] | None = None

    def policy(self, thresholds: Thresholds) -> Policy:
        return Policy(thresholds, self.guards, self.stops, self.config.sizing)

    def apply(self, record: Record) -> None:
        if not (isinstance(record, Decision) and self.wallet.open_order):
            self.guards.apply(record)
        self.stops.apply(record)
        match record:
            case StoredModel():
                self.model = record
                self.stops.thresholds = Thresholds(**json.loads(record.details)["thresholds"])
                self.hashes.add(record.hash)
            case Decision():
                self.decision, self.unfilled = record, None
                # No decision acts while an order is open, so the next fill is this one's.
                if record.action != "hold" and self.model:
                    self._acted = record, self.model
            case Fill() if self._acted:
                self.unexplained[self._acted[0].decided_at] = self._acted
            case Explanation():
                self.unexplained.pop(record.decided_at, None)
            case Order() | Restatement():
                self.unfilled = None
            case Unfilled():
                self.unfilled = record
            case Event(kind="outside"):
                self.table_fault = record.detail


class RunState:
    """Unless it is `to_trade`, it leaves out what only further trading needs: the stops, and owed explanations."""

    def __init__(self, ledger: Ledger, *, to_trade: bool = False) -> None:
        self.group, self.phase, self.last_command_id = Group(), "started", 0
        self.symbols = {market.symbol: State(market, self.group) for market in ledger.markets}
        guarded = any(state.config.guards != GuardSettings() for state in self.symbols.values())
        narrowed: dict[type[Record], sa.ColumnElement[bool]] = (
            {} if to_trade or guarded else {Decision: _newest_decisions(ledger)}
        )
        for record in ledger.in_order(*_KINDS, *[Explanation] * to_trade, where=narrowed):
            for state in self._concerned(record):
                state.wallet.apply(record)
            self.apply(record)

    @property
    def wallets(self) -> list[Wallet]:
        return self.group.wallets

    def apply(self, record: Record) -> None:
        """For a new record, which the broker has shown to the wallet already."""
        for state in self._concerned(record):
            state.apply(record)
        match record:
            case Event(kind="started" | "stopped" | "finished"):
                self.phase = record.kind
            case Event(command_id=int(command_id)):
                self.last_command_id = command_id

    def _concerned(self, record: Record) -> list[State]:
        symbol = getattr(record, "symbol", None)
        return [self.symbols[symbol]] if symbol else list(self.symbols.values())


def _newest_decisions(ledger: Ledger) -> sa.ColumnElement[bool]:
    decided = TABLES[Decision].c
    newest = (
        sa.select(sa.func.max(decided.decided_at)).where(decided.symbol == each.symbol)
        for each in ledger.markets
    )
    return decided.decided_at >= min(ledger.fetch(query)[0][0] or 0 for query in newest)
