"""Rebuilds shipped kinds of model from their stored numbers. A run cannot choose what is imported."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from whybt.plugins import NeedsCodeError

if TYPE_CHECKING:
    from whybt.signals.provider import Model

State = dict[str, Any]

# Each takes a state and gives its model.
_RESTORERS = {
    "linear": "linear:LinearModel.from_state",
    "lagged": "dynotears:LaggedModel.from_state",
    "mlp": "mlp.provider:MlpModel.from_state",
    "always_up": "buy_and_hold:AlwaysUp.from_state",
    "realised_volatility": "volatility:Deviation.from_state",
    "combined": "combined:Combination.from_state",
    "sklearn": "estimators.model:EstimatorModel.from_state",
    "neural": "neural.stored:restore",
    "baseline": "baselines.providers:restore",
    "xgboost": "boosted.model:BoostedModel.from_state",
}


def restore(state: State) -> Model:
    if state.get("kind") not in _RESTORERS:
        raise NeedsCodeError("The model is the user's own code.")
    model: Model = resolve_name(f"whybt.signals.{_RESTORERS[state['kind']]}")(state)
    return model
