"""The [walk_forward] section: when models are fitted, and on what."""

from pydantic import field_validator

from whybt.market.spans import Span
from whybt.market.times import Period
from whybt.settings import Settings


class Schedule(Settings):
    """When models are fitted, and on what. A span is a number of months, weeks or days."""

    train: str = "15 months"
    """Models are fitted on this span, which ends where validation starts."""

    validation: str = "1 month"
    """Choices such as alpha are compared on this span. The best is then refitted on both spans."""

    refit: str = "1 month"
    """How long each model trades."""

    @field_validator("train", "validation", "refit", mode="before")
    @classmethod
    def _is_a_span(cls, value: object) -> object:
        Span.parse(str(value))
        return value

    def windows(self, fitted_at: int) -> tuple[Period, Period]:
        """The training and the validation window of a model fitted at `fitted_at`."""
        split = Span.parse(self.validation).shift(fitted_at, -1)
        return Period(Span.parse(self.train).shift(split, -1), split), Period(split, fitted_at)

    def window(self, fitted_at: int) -> Period:
        """Both windows together."""
        return Period(self.windows(fitted_at)[0].start, fitted_at)
