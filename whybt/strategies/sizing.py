"""The [sizing] section: how much of the cash a buy spends."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from whybt.settings import Settings

if TYPE_CHECKING:
    from whybt.signals.provider import Provider


class Sizing(Settings):
    """How much a buy spends. It is set at the entry, and a position is never rebalanced."""

    fraction: float = Field(default=1.0, gt=0, le=1)
    """The share of the cash to spend."""

    target_volatility: float | None = Field(default=None, gt=0, le=5)
    """Spend less when the market is wild: at most this yearly volatility (0.3 is 30%) over the market's."""

    max_volatility: float | None = Field(default=None, gt=0, le=10)
    """Do not buy while the market's yearly volatility is above this."""

    volatility: Literal["realised", "garch"] = "realised"
    """The deviation of the latest returns, or the forecast of a GARCH(1,1) that is fitted with the model."""

    volatility_window: int = Field(default=42, ge=2, le=5000)
    """How many returns the realised volatility is measured on."""

    def volatility_provider(self) -> Provider | None:
        from whybt.signals.baselines.providers import GarchVolatility
        from whybt.signals.volatility import RealisedVolatility

        if not (self.target_volatility or self.max_volatility):
            return None
        return GarchVolatility() if self.volatility == "garch" else RealisedVolatility(self.volatility_window)

    def share(self, volatility: float | None) -> float:
        if not (self.target_volatility and volatility):
            return self.fraction
        return min(self.fraction, self.target_volatility / volatility)

    def too_volatile(self, volatility: float | None) -> bool:
        return bool(self.max_volatility and volatility and volatility > self.max_volatility)
