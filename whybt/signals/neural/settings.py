"""The [model] sections of the networks."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from whybt.errors import InputError
from whybt.market.settings import When
from whybt.plugins import require, resolve
from whybt.settings import FilePath, Names, Settings
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.neural.design import MAX_LOOKBACK, Design, Recipe, Sized, VaeDesign
from whybt.signals.settings import FeatureNames, Options, ProviderSettings
from whybt.signals.sources import SERIES

if TYPE_CHECKING:
    from whybt.signals.provider import Provider


def _of_candles(names: tuple[str, ...]) -> tuple[str, ...]:
    if "Close" not in names or not set(names) <= set(SERIES):
        raise InputError(
            f"a forecaster reads Close and any other of {', '.join(SERIES)}. For other features, use "
            'provider = "lstm_direction" or "torch".'
        )
    return tuple(dict.fromkeys(names))


class _Delayed(Settings):
    delay: int = Field(default=1, ge=0, le=1000)
    """How many candles after its fit time a model takes over. On paper it trains in the background till then."""


class ForecasterSettings(_Delayed, ProviderSettings, Design):
    """The model that gives the signal: a network that forecasts the next closes."""

    features: Annotated[Names, AfterValidator(_of_candles)] = SERIES
    """The series that it reads: Close, and any of the others."""

    def build(self) -> Provider:
        require("torch", "torch")
        from whybt.signals.neural.providers import NetworkForecasts

        return NetworkForecasts(self, self.features, self.delay)


class VaeSettings(ForecasterSettings, VaeDesign):
    """The model that gives the signal: a CNN-LSTM on each candle's latent mean from a variational autoencoder."""


class DirectionSettings(_Delayed, ProviderSettings, Sized):
    """The model that gives the signal: an LSTM that gives the probability of a rise."""

    features: FeatureNames = OPEN_FILTER_FEATURES
    """The model's inputs: names from the catalogue, or your own as module:function."""

    lookbacks: tuple[Annotated[int, Field(ge=4, le=MAX_LOOKBACK)], ...] = Field(
        default=(6, 18, 30, 42), strict=False, min_length=1
    )
    """A network is trained for each of these lengths. The best return on the validation span wins."""

    def build(self) -> Provider:
        require("torch", "torch")
        from whybt.signals.neural.providers import LstmDirection

        return LstmDirection(self, self.features, self.lookbacks, self.delay)


class ModuleSettings(_Delayed, Recipe):
    """How a user's module is fed."""

    target: Literal["direction", "return"] = "direction"
    """What it gives: the log-odds or probability of a rise, or the forecast return as a fraction."""

    lookback: int | None = Field(default=None, ge=1, le=MAX_LOOKBACK)
    """Unset: it reads (batch, features). Otherwise (batch, lookback, features), oldest first."""

    horizon: int = Field(default=1, ge=1, le=1000)
    """How many candles ahead it predicts."""

    trained_until: When | None = None
    """For a module that is trained already and is to stay so: the last month or day of its data."""

    weights: FilePath | None = None
    """A safetensors file of its state_dict."""


class TorchSettings(ModuleSettings, ProviderSettings):
    """The model that gives the signal: your own torch module."""

    module: str
    """A class, a function that makes one, or a module, as package.module:name."""

    options: Options
    """The keyword arguments that it is made with."""

    features: FeatureNames = OPEN_FILTER_FEATURES
    """Its inputs: names from the catalogue, or your own as module:function."""

    def build(self) -> Provider:
        from whybt.signals.neural.adapter import TorchProvider

        require("torch", "torch")
        feeding = self.model_dump(include=set(ModuleSettings.model_fields))
        return TorchProvider(resolve(self.module), self.features, options=self.options, **feeding)
