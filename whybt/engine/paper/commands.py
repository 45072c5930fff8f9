"""An operator's commands, as the records that they become."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from whybt.brokers.wallet import Execution, Wallet
from whybt.errors import InputError
from whybt.ledger.mailbox import Command
from whybt.ledger.records import Event, Fill, Unfilled
from whybt.market.costs import EXACT, SMALLEST, plain


def records_for(command: Command, wallets: Sequence[Wallet], now: int) -> list[Event | Fill | Unfilled]:
    if command.name != "settle":
        return [Event(now, command.name, command.id)]
    try:
        return [Event(now, "settle", command.id), settlement(wallets, command.arguments, now)]
    except InputError as error:
        return [Event(now, "ignored", command.id, str(error))]


def settlement(wallets: Sequence[Wallet], arguments: dict[str, str], now: int) -> Fill | Unfilled:
    """The outcome that the operator gives the unresolved order: a fill if there is a quantity."""
    for wallet in wallets:
        if wallet.unresolved and (order := wallet.open_order) and arguments["order"] == str(order.id):
            break
    else:
        raise InputError(f"Order {arguments['order']} is not unresolved, so there is nothing to settle.")
    if "quantity" not in arguments:
        return Unfilled(order.symbol, order.id, "not_placed", "settled by the operator")
    quantity, value, fee = (_amount(arguments, name) for name in ("quantity", "value", "fee"))
    received, given = (quantity, value) if order.side == "buy" else (value, quantity)
    ordered = order.spend or order.quantity or Decimal(0)
    if not 0 < given <= ordered or fee >= received:
        raise InputError(
            f"Those amounts do not fit order {order.id}, which was to "
            f"{'spend' if order.side == 'buy' else 'sell'} {plain(ordered)}. --quantity is in the base asset, "
            "--value in the quote asset, and --fee in the asset received."
        )
    price = EXACT.quantize(EXACT.divide(value, quantity), SMALLEST)
    return wallet.fill(order, now, Execution(price, quantity, value, fee))


def _amount(arguments: dict[str, str], name: str) -> Decimal:
    try:
        if SMALLEST <= (amount := Decimal(arguments[name])) < 1 / SMALLEST or not amount:
            return amount
    except InvalidOperation:
        pass
    raise InputError(f"--{name} {arguments[name]} is not an amount. Write it like 0.125.")
