"""The [walk_forward] section: when models are fitted, and on what."""

from functools import lru_cache
from typing import Annotated

from whybt.market.spans import Span, SpanText, span_check
from whybt.market.times import Period
from whybt.settings import Settings


class Schedule(Settings):
    """When models are fitted, and on what. A span is a number of months, weeks, days or hours."""

    train: SpanText = "15 months"
    """Models are fitted on this span, which ends where validation starts."""

    validation: SpanText = "1 month"
    """Choices such as alpha are compared on this span. The best is then refitted on both spans."""

    refit: Annotated[str, span_check(candles=True)] = "1 month"
    """How long each model trades. It can also be a number of candles, such as "1 candle"."""

    def windows(self, fitted_at: int) -> tuple[Period, Period]:
        """The training and the validation window of a model fitted at `fitted_at`."""
        return _windows(self.train, self.validation, fitted_at)

    def window(self, fitted_at: int) -> Period:
        """Both windows together."""
        return Period(self.windows(fitted_at)[0].start, fitted_at)


@lru_cache
def _windows(train: str, validation: str, fitted_at: int) -> tuple[Period, Period]:
    split = Span.parse(validation).shift(fitted_at, -1)
    return Period(Span.parse(train).shift(split, -1), split), Period(split, fitted_at)
