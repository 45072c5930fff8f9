"""Commands to a paper run, from another process."""

import time
from decimal import Decimal

from whybt.engine.paper.commands import settlement
from whybt.engine.paper.state import RunState
from whybt.engine.paper.status import status
from whybt.errors import InputError
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.mailbox import post_command
from whybt.ledger.reader import Ledger
from whybt.ledger.records import CommandName, Event

Amount = str | float | Decimal


class Operator:
    """Each command returns True once the run has taken it.

    It returns False if the run did not answer within `patience` seconds. The command then waits in the
    ledger, and is taken before the run's next decision.
    """

    def __init__(self, location: RunLocation, patience: float = 10.0) -> None:
        self._ledger, self._patience = Ledger(Store.at(location)), patience

    def halt(self) -> bool:
        """Stop buying. The strategy still sells when its rule says so."""
        return self._send("halt")

    def flatten(self) -> bool:
        """Sell the position now, and halt."""
        return self._send("flatten")

    def resume(self) -> bool:
        """Lift a halt, a flatten or a drawdown halt. After the last, drawdown counts from the next close."""
        if any(wallet.unresolved for wallet in RunState(self._ledger).wallets):
            raise InputError("An order is unresolved, and resuming does not settle it. Use whybt settle.")
        return self._send("resume")

    def settle(
        self,
        quantity: Amount | None = None,
        value: Amount | None = None,
        fee: Amount = 0,
        *,
        order: int | None = None,
    ) -> bool:
        """Give the unresolved order's outcome: what it filled, or with no amounts, that it was never placed."""
        wallets = RunState(self._ledger).wallets
        unresolved = [each.open_order.id for each in wallets if each.open_order and each.unresolved]
        if not unresolved:
            raise InputError("This run has no unresolved order.")
        if order is None and len(unresolved) > 1:
            raise InputError(
                f"Orders {' and '.join(map(str, unresolved))} are unresolved. Choose one with --order."
            )
        if (quantity is None) != (value is None):
            raise InputError("A fill needs both --quantity and --value.")
        amounts = (
            {} if quantity is None else {"quantity": str(quantity), "value": str(value), "fee": str(fee)}
        )
        arguments = {"order": str(unresolved[0] if order is None else order)} | amounts
        settlement(wallets, arguments, now=0)
        return self._send("settle", **arguments)

    def _send(self, name: CommandName, **arguments: str) -> bool:
        state = status(self._ledger)["state"]
        if state == "finished":
            raise InputError("This run has finished, and takes no commands.")
        command_id = post_command(self._ledger.store, name, **arguments)
        deadline = time.monotonic() + (self._patience if state == "running" else 0)
        while (
            not (answers := self._ledger.read(Event, command_id=command_id)) and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        if answers and answers[0].kind == "ignored":
            raise InputError(str(answers[0].detail))
        return bool(answers)
