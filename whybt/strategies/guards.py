"""Guards that take the strategy out of the market: loss limits, and an operator's commands."""

from pydantic import Field

from whybt.ledger.records import Decision, Event, Record, Restatement
from whybt.market.times import DAY
from whybt.reasons import Reason
from whybt.settings import Settings


class GuardSettings(Settings):
    """Loss limits, checked at each close in replay and on paper alike. Both are off unless set."""

    max_drawdown: float | None = Field(default=None, gt=0, lt=1)
    """Sell when the account is this fraction below its peak, and stay out until whybt resume."""

    max_daily_loss: float | None = Field(default=None, gt=0, lt=1)
    """Sell when the account has lost this fraction since 00:00 UTC, and stay out until the next day."""


class Guards:
    """Their state follows from the decisions and events so far, so a restart rebuilds it with `apply`."""

    def __init__(self, settings: GuardSettings, cash: float) -> None:
        self._settings = settings
        self._peak = self._day_start_value = self._last_value = cash
        self._day = self._last_time = -1
        self._drawdown_level: float | None = None
        self._daily_level: float | None = None
        self._daily_until = 0
        self.halted = self.flattening = False

    def apply(self, record: Record) -> None:
        match record:
            case Decision():
                self.observe(record.decided_at, record.value)
            case Restatement() if self._last_value:
                # A write-off is no trading loss, so the levels shrink with the account.
                kept = max(1 - float(record.written_off) / self._last_value, 0.0)
                self._peak, self._day_start_value = self._peak * kept, self._day_start_value * kept
                self._last_value *= kept
            case Event(kind="halt"):
                self.halted = True
            case Event(kind="flatten"):
                self.halted = self.flattening = True
            case Event(kind="resume"):
                if self._drawdown_level is not None:
                    self._peak, self._drawdown_level = 0.0, None
                self.halted = self.flattening = False

    def observe(self, time: int, value: float) -> None:
        """Take in the account's value at a decision."""
        drawdown, daily = self._settings.max_drawdown, self._settings.max_daily_loss
        if value > self._peak:
            self._peak = value
        if drawdown and self._drawdown_level is None and value <= self._peak * (1 - drawdown):
            self._drawdown_level = self._peak * (1 - drawdown)
        # A close at midnight ends the day before it.
        day = (time - 1) // DAY
        if day != self._day:
            self._day, self._day_start_value, self._daily_level = day, self._last_value, None
        if daily and self._daily_level is None and value <= self._day_start_value * (1 - daily):
            self._daily_level = self._day_start_value * (1 - daily)
            self._daily_until = max((day + 1) * DAY, time + 1)
        self._last_time, self._last_value = time, value

    def tripped(self) -> tuple[Reason | None, float | None]:
        """The guard that keeps the strategy flat, if any, and the account value at which it tripped."""
        if self.flattening:
            return "flatten", None
        if self._drawdown_level is not None:
            return "max_drawdown", self._drawdown_level
        if self._last_time < self._daily_until and self._daily_level is not None:
            return "daily_loss", self._daily_level
        return None, None
