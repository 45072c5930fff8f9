"""A paper run's state. It changes only by records, so the ledger rebuilds it exactly."""

from whybt.brokers.wallet import Wallet
from whybt.engine.config import Config
from whybt.ledger.reader import Ledger
from whybt.ledger.records import (
    Decision,
    Event,
    Fill,
    Order,
    Record,
    Restatement,
    StoredModel,
    Unfilled,
    market_rules,
)
from whybt.strategies.guards import Guards

KINDS = (StoredModel, Decision, Order, Fill, Unfilled, Restatement, Event)


class State:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self.wallet = Wallet(ledger.market.symbol, config.account, market_rules(ledger.market))
        self.guards = Guards(config.guards, config.account.cash)
        self.model: StoredModel | None = None
        self.decision: Decision | None = None
        # Set while the last decision's order has ended without a fill.
        self.unfilled: Unfilled | None = None
        self.last_command_id = 0
        self.phase = "started"

    def restore(self, record: Record) -> None:
        self.wallet.apply(record)
        self.apply(record)

    def apply(self, record: Record) -> None:
        """For a new record, which the broker has shown to the wallet already."""
        if not (isinstance(record, Decision) and self.wallet.open_order):
            self.guards.apply(record)
        match record:
            case StoredModel():
                self.model = record
            case Decision():
                self.decision, self.unfilled = record, None
            case Order() | Restatement():
                self.unfilled = None
            case Unfilled():
                self.unfilled = record
            case Event(kind="started" | "stopped" | "finished"):
                self.phase = record.kind
            case Event(command_id=int(command_id)):
                self.last_command_id = command_id
