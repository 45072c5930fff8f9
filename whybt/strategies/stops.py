"""Stops: exits that the price makes, whatever the signal."""

from pydantic import Field

from whybt.ledger.records import Decision, Fill, Record
from whybt.reasons import STOPS, Reason
from whybt.settings import Settings
from whybt.signals.thresholds import Thresholds


class StopSettings(Settings):
    """Checked against each close, in replay and on paper alike. The sale is at the next open, wherever that is."""

    stop_loss: float | None = Field(default=None, gt=0, lt=1)
    """Sell when a close is this fraction or more below the price paid."""

    take_profit: float | None = Field(default=None, gt=0)
    """Sell when a close is this fraction or more above it."""

    trailing_stop: float | None = Field(default=None, gt=0, lt=1)
    """Sell when a close is this fraction or more below the highest of that price and the closes since."""

    wait_for_new_signal: bool = True
    """After a stop, buy only once the signal has left up and come back. Otherwise the next candle may buy."""


class Stops:
    """Their state follows from the decisions and fills so far, so a restart rebuilds it with `apply`."""

    def __init__(self, settings: StopSettings, thresholds: Thresholds) -> None:
        self._settings, self.thresholds = settings, thresholds
        self.in_use = bool(settings.stop_loss or settings.take_profit or settings.trailing_stop)
        self._paid = self._peak = 0.0
        # Kept until the next buy, so that a sale that fails is tried again wherever the price has gone.
        self._hit: tuple[Reason, float | None] | None = None
        self.waiting = False

    def apply(self, record: Record) -> None:
        if isinstance(record, Fill) and record.side == "buy":
            self._paid = self._peak = float(record.price)
            self._hit = None
        elif isinstance(record, Decision) and record.score is not None:
            self._peak = max(self._peak, record.close)
            if record.reason in STOPS:
                self._hit, self.waiting = (record.reason, record.level), self._settings.wait_for_new_signal
            self.waiting &= self.thresholds.direction(record.score) == "up"

    def tripped(self, close: float) -> tuple[Reason | None, float | None]:
        """The stop that an open position has reached, if any, and its price."""
        settings = self._settings
        if self._hit:
            return self._hit
        if settings.stop_loss and close <= (level := self._paid * (1 - settings.stop_loss)):
            return "stop_loss", level
        if settings.trailing_stop and close <= (level := self._peak * (1 - settings.trailing_stop)):
            return "trailing_stop", level
        if settings.take_profit and close >= (level := self._paid * (1 + settings.take_profit)):
            return "take_profit", level
        return None, None
