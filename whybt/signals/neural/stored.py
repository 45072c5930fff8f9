"""Rebuilds a shipped network from its stored settings and weights."""

from typing import TYPE_CHECKING

from whybt.plugins import require
from whybt.signals.neural.design import design_of
from whybt.signals.stored import State

if TYPE_CHECKING:
    from whybt.signals.provider import Model


def restore(state: State) -> Model:
    require("torch", "torch")
    from whybt.signals.neural.fitting import revived
    from whybt.signals.neural.models import NeuralClassifier, NeuralForecaster

    trained = revived(design_of(**state["design"]), state["series"], state)
    kind = NeuralForecaster if trained.predictor.inputs.relative else NeuralClassifier
    return kind(trained, {key: state[key] for key in ("kind", "design", "series")}, state["choices"])
