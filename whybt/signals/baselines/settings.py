"""The [model] sections of the baselines."""

from typing import TYPE_CHECKING

from pydantic import Field

from whybt.signals.settings import ProviderSettings

if TYPE_CHECKING:
    from whybt.signals.provider import Provider


class _Forecasting(ProviderSettings):
    horizon: int = Field(default=1, ge=1, le=365)
    """How many closes it forecasts. The score is the forecast return to the last of them."""


class PersistenceSettings(_Forecasting):
    """The model that gives the signal: the latest return carries on."""

    returns: int = Field(default=1, ge=0, le=500)
    """How many returns are averaged. 0: the next close equals this one, which is never a reason to buy."""

    def build(self) -> Provider:
        from whybt.signals.baselines.providers import Persistence

        return Persistence(self.returns, self.horizon)


class ArimaSettings(_Forecasting):
    """The model that gives the signal: ARIMA(ar, 1, ma) with drift, on log closes."""

    ar: int = Field(default=1, ge=0, le=30)
    """The autoregressive order."""

    ma: int = Field(default=1, ge=0, le=30)
    """The moving-average order."""

    lookback: int = Field(default=30, ge=2, le=500)
    """How many closes each forecast is conditioned on."""

    def build(self) -> Provider:
        from whybt.signals.baselines.providers import Arima

        return Arima(self.ar, self.ma, self.lookback, self.horizon)
