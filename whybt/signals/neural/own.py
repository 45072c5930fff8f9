"""A user's module: made, trained and restored."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import torch
from torch import nn

from whybt.errors import InputError
from whybt.paths import user_path
from whybt.signals.neural.fitting import Trained
from whybt.signals.neural.foreign import Adapted
from whybt.signals.neural.loop import Losses
from whybt.signals.neural.models import NeuralClassifier, NeuralForecaster
from whybt.signals.neural.predictor import Predictor, load_weights
from whybt.signals.neural.providers import lesson_from
from whybt.signals.neural.runtime import Seeded, checked_device
from whybt.signals.neural.scaling import Scaling
from whybt.signals.neural.settings import ModuleSettings
from whybt.signals.provider import Model
from whybt.signals.settings import made_with
from whybt.signals.sources import SERIES
from whybt.signals.stored import State
from whybt.signals.training import Training


class OwnModule:
    """Every fit starts from a copy of the same first weights. The user's own object is never changed."""

    def __init__(
        self, module: object, options: Mapping[str, Any], names: tuple[str, ...], settings: ModuleSettings
    ) -> None:
        checked_device(settings.device)
        self._settings, self._names, self._forecasts = settings, names, settings.target == "return"
        shape = (settings.lookback, len(names)) if settings.lookback else (len(names),)

        def first(seed: int) -> Adapted:
            with Seeded(seed):
                return Adapted(
                    _made(module, options), shape, settings.horizon, classifies=not self._forecasts
                )

        self._first = first(settings.seed)
        if (settings.trained_until and not settings.weights) and not all(
            map(torch.equal, first(settings.seed ^ 1).parameters(), self._first.parameters(), strict=True)
        ):
            raise InputError(
                f"trained_until is set, and {type(self._first.module).__name__} would start from random weights. "
                "Give weights, a safetensors file, or name a function that gives the trained module."
            )

    def fit(self, training: Training) -> Model:
        module, names, settings = deepcopy(self._first), self._names, self._settings
        # Read only here, so that a stored run is restored without the file.
        if settings.weights:
            load_weights(module.module, _read(settings.weights))
        if settings.trained_until:
            return self._model(Trained(Predictor.of(module, Scaling.none(), Scaling.none()), Losses([], [])))
        relative = names if (settings.lookback or 1) > 1 and {"Close"} <= set(names) <= set(SERIES) else ()
        steps = slice(-module.steps, None)
        lesson = lesson_from(training, "mse" if self._forecasts else "log_loss", steps, relative)
        return self._model(lesson.teach(module, settings, training.progress))

    def restore(self, state: State) -> Model:
        return self._model(Trained.from_state(deepcopy(self._first), state))

    def _model(self, trained: Trained) -> Model:
        shown = {"window": self._settings.lookback} if trained.predictor.inputs.relative else {}
        # No restorer knows this kind, so nothing but its provider runs the user's class.
        return (NeuralForecaster if self._forecasts else NeuralClassifier)(trained, {"kind": "torch"}, shown)


def _made(module: object, options: Mapping[str, Any]) -> nn.Module:
    if isinstance(module, nn.Module) and options:
        raise InputError(f"This {type(module).__name__} is made already, so it takes no options.")
    made = made_with(module, options, str(getattr(module, "__name__", module)))
    if not isinstance(made, nn.Module):
        raise InputError(f"A {type(made).__name__} is not a torch.nn.Module.")
    return deepcopy(made)


def _read(path: str) -> bytes:
    try:
        return user_path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror}.") from error
