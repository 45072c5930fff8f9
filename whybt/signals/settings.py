"""The [model] section: which provider gives the signal."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from whybt.errors import InputError
from whybt.settings import Names, Settings
from whybt.signals.buy_and_hold import BuyAndHold
from whybt.signals.catalogue import FEATURES, known_feature
from whybt.signals.features import FeatureSet
from whybt.signals.notears import NotearsLinear
from whybt.signals.provider import Provider


class ModelSettings(Settings):
    """The model that gives the signal."""

    provider: Literal["notears_linear", "buy_and_hold"] = "notears_linear"
    """notears_linear, or buy_and_hold for a signal that is always up."""

    features: Names = tuple(FEATURES)
    """The model's inputs."""

    alpha_max: float = Field(default=0.1, ge=1e-6, le=1000)
    """The strongest L1 penalty to try, in CausalNex's units."""

    alpha_min: float = Field(default=0.0001, ge=1e-6, le=1000)
    """The weakest one. If it equals alpha_max, there is no search."""

    @field_validator("features")
    @classmethod
    def _are_features(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise InputError("the model needs at least one feature.")
        return tuple(dict.fromkeys(map(known_feature, names)))

    @model_validator(mode="after")
    def _range_is_ordered(self) -> Self:
        if self.alpha_min > self.alpha_max:
            raise InputError(f"alpha_min ({self.alpha_min:g}) is above alpha_max ({self.alpha_max:g}).")
        return self

    def build(self) -> Provider:
        if self.provider == "buy_and_hold":
            return BuyAndHold()
        return NotearsLinear(FeatureSet(self.features), (self.alpha_max, self.alpha_min))
