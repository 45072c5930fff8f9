"""Any torch module as a provider. Only making one imports torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from whybt.errors import InputError, suggest
from whybt.market.times import parse_period
from whybt.plugins import require
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.features import FeatureSpec
from whybt.signals.neural.settings import ModuleSettings
from whybt.signals.provider import Model, Provider
from whybt.signals.stored import State
from whybt.signals.training import Training

if TYPE_CHECKING:
    from torch import nn


class TorchProvider(Provider):
    """Trains a copy of a torch module for each period, or trades one that is trained already.

    Parameters
    ----------
    module
        A module, or a class or function that makes one from `options`. For a direction it gives a logit, a
        probability, or two classes (down, up). For a return it gives one, or one for each step.
    features
        Its inputs. They are standardised on the training span. Windows of nothing but Close and other candle
        series are first made relative to their last close.
    **settings
        `target` ("direction" or "return"), `lookback`, `horizon`, `delay`, and how it is trained: `epochs`,
        `patience`, `batch_size`, `learning_rate`, `l2`, `seed`, `device`, `threads`.

        With `trained_until`, the last month or day of its data, the module is used as it is, on raw features,
        and only after that time. `weights` names a safetensors file of its state_dict.
    """

    def __init__(
        self,
        module: nn.Module | Callable[..., nn.Module],
        features: Sequence[FeatureSpec] = OPEN_FILTER_FEATURES,
        *,
        options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        require("torch", "torch")
        from whybt.signals.neural.own import OwnModule

        given = _checked(settings)
        self.features, self.lookback, self.horizon = features, given.lookback, given.horizon
        self.unit, self.delay = "return" if given.target == "return" else "log-odds", given.delay
        if given.trained_until:
            self.trained_until, self.min_rows, self.delay = parse_period(given.trained_until).end, 0, 0
        elif given.weights:
            raise InputError(
                "weights needs trained_until, the last month or day of the data that they learnt."
            )
        self._own = OwnModule(module, options or {}, self.layout.features, given)

    def fit(self, training: Training) -> Model:
        return self._own.fit(training)

    def restore(self, state: State) -> Model:
        return self._own.restore(state)


def _checked(settings: dict[str, Any]) -> ModuleSettings:
    if unknown := settings.keys() - ModuleSettings.model_fields.keys():
        name = min(unknown)
        raise InputError(f"TorchProvider has no setting {name}. {suggest(name, ModuleSettings.model_fields)}")
    weights = settings.get("weights")
    try:
        return ModuleSettings.model_validate(settings | {"weights": weights and str(weights)})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"TorchProvider's {first['loc'][0]}: {first['msg']}, not {first['input']!r}."
        ) from None
