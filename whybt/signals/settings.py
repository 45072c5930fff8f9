"""The [model] section. Its `provider` decides which other settings it has."""

from collections.abc import Mapping
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, SerializeAsAny, ValidationInfo

from whybt.errors import InputError
from whybt.plugins import NeedsCodeError, checked_name, load
from whybt.settings import Names, Settings
from whybt.signals.catalogue import OPEN_FILTER_FEATURES, checked_feature
from whybt.signals.edge_names import lagged
from whybt.signals.features import feature_names
from whybt.signals.search import AlphaSearch

if TYPE_CHECKING:
    from whybt.signals.provider import Provider

# Each provider's settings. Those modules import their heavy libraries only in `build`.
_SHIPPED = {
    "notears_linear": "settings:NotearsSettings",
    "notears_mlp": "settings:MlpSettings",
    "dynotears": "settings:DynotearsSettings",
    "buy_and_hold": "settings:BuyAndHoldSettings",
    **dict.fromkeys(
        ("cnn", "lstm", "cnn_lstm", "gru", "seq2seq", "wavenet", "nbeats"),
        "neural.settings:ForecasterSettings",
    ),
    "cnn_lstm_vae": "neural.settings:VaeSettings",
    "lstm_direction": "neural.settings:DirectionSettings",
    "torch": "neural.settings:TorchSettings",
    "persistence": "baselines.settings:PersistenceSettings",
    "arima": "baselines.settings:ArimaSettings",
    "combined": "settings:CombinedSettings",
    "object": "settings:ObjectSettings",
    "sklearn": "estimators.settings:SklearnSettings",
    "xgboost": "boosted.settings:BoostedSettings",
}


def _known_features(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    if not names:
        raise InputError("the model needs at least one feature.")
    return tuple(dict.fromkeys(checked_feature(name, info) for name in names))


FeatureNames = Annotated[Names, AfterValidator(_known_features)]
Options = Annotated[dict[str, JsonValue], Field(default_factory=dict)]


class ProviderSettings(Settings):
    """The model that gives the signal."""

    provider: str
    """A shipped provider, or your own as module:Class or by its entry point. It decides the other settings."""

    def build(self) -> Provider:
        """This imports the code that the settings name."""
        raise NotImplementedError


def settings_class(section: Mapping[str, Any]) -> type[ProviderSettings]:
    name = str(section.get("provider", "notears_linear"))
    return resolve_name(f"whybt.signals.{_SHIPPED[name]}") if name in _SHIPPED else OwnSettings


def _of_its_provider(section: object, info: ValidationInfo) -> object:
    if not isinstance(section, dict):
        return section
    name = checked_name("provider", str(section.get("provider", "notears_linear")), _SHIPPED, info)
    return settings_class(section).model_validate({"provider": name} | section, context=info.context)


AnyProvider = Annotated[SerializeAsAny[ProviderSettings], BeforeValidator(_of_its_provider)]


class CausalSettings(AlphaSearch, ProviderSettings):
    features: FeatureNames = OPEN_FILTER_FEATURES
    """The model's inputs: names from the catalogue, or your own as module:function. "stationary" is the
    default ones as returns and ratios."""

    @property
    def edge_names(self) -> tuple[str, ...]:
        return feature_names(self.features)


class NotearsSettings(CausalSettings):
    """The model that gives the signal: NOTEARS-linear, whose edges into the target are a logistic regression."""

    provider: Literal["notears_linear"] = "notears_linear"
    """Which provider. It decides the other settings of this section."""

    solver: Literal["whybt", "causalnex"] = "whybt"
    """whybt is exact. causalnex is the paper's, takes seconds a fit, and needs filter.edge_threshold."""

    def build(self) -> Provider:
        from whybt.signals import causalnex, notears

        return notears.NotearsLinear(
            self.features, self, causalnex.solver() if self.solver == "causalnex" else notears.solve
        )


class MlpSettings(CausalSettings):
    """The model that gives the signal: NOTEARS-MLP, a small network whose unused inputs have no edge."""

    hidden: int = Field(default=5, ge=2, le=32)
    """The units of its hidden layer."""

    alpha_max: float = Field(default=0.3, ge=1e-6, le=1000)
    """The strongest group penalty to try, in the linear model's units."""

    alpha_min: float = Field(default=0.001, ge=1e-6, le=1000)
    """The weakest one. If it equals alpha_max, there is no search."""

    trials: int = Field(default=8, ge=2, le=10_000)
    """How many alphas to try at each refit."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    """The seed of the first weights, and of the TPE sampler."""

    def build(self) -> Provider:
        from whybt.signals.mlp.provider import NotearsMlp

        return NotearsMlp(self.features, self, self.hidden)


class DynotearsSettings(CausalSettings):
    """The model that gives the signal: a linear graph with edges from earlier candles too, as in DYNOTEARS."""

    features: FeatureNames = ("stationary",)
    """The model's inputs. Among price levels, Open would repeat the Close of the candle before."""

    lags: int = Field(default=2, ge=1, le=24)
    """How many candles before the deciding one it reads."""

    @property
    def edge_names(self) -> tuple[str, ...]:
        return lagged(super().edge_names, self.lags)

    def build(self) -> Provider:
        from whybt.signals.dynotears import Dynotears

        return Dynotears(self.features, self, self.lags)


class BuyAndHoldSettings(ProviderSettings):
    """The model that gives the signal: one that is always up."""

    def build(self) -> Provider:
        from whybt.signals.buy_and_hold import BuyAndHold

        return BuyAndHold()


class CombinedSettings(ProviderSettings):
    """The model that gives the signal: several providers together."""

    members: Annotated[tuple[AnyProvider, ...], Field(strict=False)]
    """A [[model.members]] table for each, with the settings that it would have as [model]."""

    method: Literal["mean", "vote"] = "mean"
    """A weighted mean of their scores on one scale, or their weighted majority."""

    weights: Annotated[tuple[float, ...], Field(strict=False)] = ()
    """One for each member. []: equal weights."""

    def build(self) -> Provider:
        from whybt.signals.combined import Combined

        return Combined([member.build() for member in self.members], method=self.method, weights=self.weights)


class OwnSettings(ProviderSettings):
    """The model that gives the signal: a user's own."""

    options: Options
    """The keyword arguments that it is made with."""

    def build(self) -> Provider:
        from whybt.signals.provider import Provider

        made = made_with(load("provider", self.provider), self.options, self.provider)
        if not isinstance(made, Provider):
            raise InputError(f"{self.provider} is not a whybt.Provider. Subclass that, and write fit.")
        return made


class ObjectSettings(ProviderSettings):
    """Stands in for a provider that was given as a Python object."""

    description: str

    def build(self) -> Provider:
        raise NeedsCodeError(
            f"The provider was a Python object ({self.description}). From Python, pass it as provider=."
        )


def made_with(maker: Any, options: Mapping[str, Any], name: str) -> Any:
    """Call a class or a factory. An object that is made already stands for itself."""
    if not (isinstance(maker, type | partial) or hasattr(maker, "__code__") or options):
        return maker
    try:
        return maker(**options)
    except Exception as error:  # The user's code may raise anything.
        cause = str(error).rstrip(".")
        raise InputError(f"Cannot make {name} with the options {dict(options)}: {cause}.") from error
