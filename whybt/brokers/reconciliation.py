"""Checks that a venue still holds what the ledger says, and restates the balances if it does not."""

from decimal import Decimal, localcontext
from typing import Literal

from whybt.brokers.venues import Venue
from whybt.brokers.wallet import Wallet
from whybt.ledger.records import Restatement
from whybt.market.clock import Clock
from whybt.market.costs import EXACT, as_decimal, round_down
from whybt.market.times import MINUTE

Doubt = Literal["reset", "shortfall"]

# Checks come at least once a minute, so after a longer silence the venue was out of reach.
_LONGEST_PAUSE = 3 * MINUTE


class Reconciler:
    """Binance's queries can lag, so a doubt counts only when every answer for `deadline` ms has shown it."""

    def __init__(self, wallet: Wallet, venue: Venue, clock: Clock, deadline: int) -> None:
        self._wallet, self._venue, self._clock, self._deadline = wallet, venue, clock, deadline
        self.doubt: Doubt | None = None
        self.others = Decimal(0), Decimal(0)
        self._since = self._last_check = 0
        self._seen: str | None = None

    def check(self, last_close: float) -> Restatement | None:
        """Sets `doubt`, and `others`: the cash and the position that the account holds beyond the run's."""
        wallet, now = self._wallet, self._clock.now()
        known = wallet.witness is None or self._venue.remembers(wallet.witness)
        free_cash, free_position = self._venue.balances()
        with localcontext(EXACT):
            self.others = free_cash - wallet.cash, free_position - wallet.position
            self._seen = wallet.witness if known else self._seen
            doubt = self._doubt(known)
            if doubt != self.doubt or now - self._last_check > _LONGEST_PAUSE:
                self._since = now
            self.doubt, self._last_check = doubt, now
            if not doubt or now - self._since <= self._deadline:
                return None
            self.doubt, price = None, as_decimal(last_close)
            position = Decimal(0) if doubt == "reset" else min(wallet.position, free_position)
            # Coins that are gone become cash at the last close, so far as the account has it.
            due = wallet.cash + (wallet.position - position) * price
            cash = round_down(min(due, free_cash), wallet.rules.quote_step)
            self.others = free_cash - cash, free_position - position
            return Restatement(wallet.symbol, self._venue.exchange.now(), doubt, cash, position, due - cash)

    def _doubt(self, witness_known: bool) -> Doubt | None:
        wallet, last = self._wallet, self._wallet.last_order
        if wallet.open_order:
            # Balances say nothing while an outcome is unknown. An order that was there and is gone does.
            return "reset" if not witness_known and self._seen == wallet.witness else None
        if wallet.witness and last and self.others != (last.other_cash, last.other_position):
            # Demo mode renews balances alone. It shows as exactly our coins being gone.
            ours_are_gone = wallet.sellable and self.others[1] + wallet.position == last.other_position
            if not witness_known or ours_are_gone:
                return "reset"
        return "shortfall" if min(self.others) < 0 else None
