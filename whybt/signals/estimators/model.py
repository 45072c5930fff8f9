"""A fitted scikit-learn estimator: its scores, its SHAP values and its stored form."""

import sys
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any
from zipfile import ZIP_DEFLATED

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import OneToOneFeatureMixin, is_regressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from whybt.arrays import Floats
from whybt.plugins import NeedsCodeError
from whybt.signals.provider import Model
from whybt.signals.shapley import Attribution, Background, sampled, typical
from whybt.signals.stored import State

# A unanimous forest gives a probability of exactly 1, whose log-odds are infinite.
_SUREST = 1 - 1e-9
# Trees are stored in single precision, so their values add up only this well.
_ADDS_UP = 1e-4
# A larger forest takes too long to explain on every decision.
_MOST_NODES = 20_000
_FORESTS = (RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor)
# Beyond skops' own list, these hold only numbers. Nothing else is loaded from a run that is not trusted.
_PLAIN_TYPES = {
    "collections.OrderedDict",
    "numpy.dtype",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
}


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    estimator: Any
    mean: Floats
    scale: Floats

    def score(self, inputs: Floats) -> Floats:
        estimator = self.estimator
        if is_regressor(estimator):
            return np.asarray(self._predicted(inputs, "predict"), dtype=float).ravel()
        if isinstance(self._last_step, LogisticRegression) or not hasattr(estimator, "predict_proba"):
            return np.asarray(self._predicted(inputs, "decision_function"), dtype=float)
        chances = np.asarray(self._predicted(inputs, "predict_proba"), dtype=float)
        rise = chances[:, 1] if chances.shape[1] == 2 else chances[:, 0] * estimator.classes_[0]
        return np.asarray(logit(rise.clip(1 - _SUREST, _SUREST)))

    def attribute(self, one: Floats, background: Background) -> Attribution:
        """By shap's tree or linear explainer where one fits the estimator, and otherwise by coalitions."""
        sample = background()
        if (explainer := self._explainer(sample)) and (found := self._by(explainer, one[None])):
            method, [values] = found
            return Attribution(
                method, float(self.score(one[None])[0] - values.sum()), values, typical(sample)
            )
        return sampled(self.score, one, sample)

    def attribute_all(self, inputs: Floats, background: Background) -> dict[str, Floats] | None:
        explainer = self._explainer(background())
        if not explainer or np.size(getattr(explainer.model, "thresholds", ())) > _MOST_NODES:
            return None
        return {"score": found[1]} if (found := self._by(explainer, inputs)) else None

    def _by(self, explainer: Any, inputs: Floats) -> tuple[str, Floats] | None:
        """The method and the values, if these add up to the scores."""
        found, scores = explainer(self._transformed(inputs)), self.score(inputs)
        # A classifier may have values for both classes. The last is the rise.
        values = np.asarray(found.values, dtype=float).reshape(*inputs.shape, -1)[..., -1]
        base, moves = float(np.ravel(found.base_values)[-1]), values.sum(axis=1)
        method = f"shap's {type(explainer).__name__}"
        if (np.abs(base + moves - scores) <= _ADDS_UP * (abs(base) + np.abs(values).sum(axis=1))).all():
            return method, values
        if 0 < base < 1 and (np.abs(base + moves - expit(scores)) <= _ADDS_UP).all():
            # A forest adds up in probability. One positive factor turns that into log-odds.
            factors = np.full(len(moves), 1 / (base * (1 - base)))
            np.divide(scores - logit(base), moves, out=factors, where=np.abs(moves) > 1e-9)
            return f"{method}, rescaled from probability", factors[:, None] * values
        return None

    def details(self) -> dict[str, Any]:
        return {"estimator": type(self._last_step).__name__}

    def state(self) -> State:
        return self._state

    @cached_property
    def _state(self) -> State:
        """Made once: skops gives other bytes each time, and a trained estimator should be stored once."""
        skops = _skops()
        try:
            stored = skops.dumps(self.estimator, compression=ZIP_DEFLATED)
        except Exception:  # skops refuses in many ways. Such an estimator is fitted again when it is needed.
            return {}
        return {
            "kind": "sklearn",
            "mean": self.mean,
            "scale": self.scale,
            "skops": b64encode(stored).decode(),
        }

    @classmethod
    def from_state(cls, state: State, *, trusted: bool = False) -> EstimatorModel:
        if not state:
            raise NeedsCodeError("The estimator could not be stored.")
        stored = b64decode(state["skops"])
        unknown = _skops().get_untrusted_types(data=stored)
        if not trusted and (foreign := set(unknown) - _PLAIN_TYPES):
            raise NeedsCodeError(f"The estimator uses {min(foreign)}.")
        try:
            estimator = _skops().loads(stored, trusted=unknown)
        except (AttributeError, ImportError) as error:
            raise NeedsCodeError(f"The estimator uses code that cannot be imported ({error}).") from None
        return cls(estimator, np.array(state["mean"]), np.array(state["scale"]))

    @cached_property
    def _last_step(self) -> Any:
        return self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator

    def _predicted(self, inputs: Floats, method: str) -> Any:
        if type(self.estimator) not in _FORESTS:
            return getattr(self.estimator, method)(self._rows(inputs))
        # A band takes a dozen small calls, and a forest's own method spends most of each on setting up.
        rows = np.ascontiguousarray((inputs - self.mean) / self.scale, np.float32)
        trees = self.estimator.estimators_
        return sum(tree.tree_.predict(rows) for tree in trees) / len(trees)

    def _rows(self, inputs: Floats) -> Any:
        rows, names = (inputs - self.mean) / self.scale, getattr(self.estimator, "feature_names_in_", None)
        return rows if names is None else pd.DataFrame(rows, columns=names, copy=False)

    def _transformed(self, inputs: Floats) -> Any:
        rows = self._rows(inputs)
        return self.estimator[:-1].transform(rows) if len(getattr(self.estimator, "steps", ())) > 1 else rows

    def _explainer(self, sample: Floats) -> Any:
        """None unless the last step still sees one column for each feature, and shap knows its kind."""
        import shap

        earlier = [step for _, step in getattr(self.estimator, "steps", ())][:-1]
        if not all(
            isinstance(step, OneToOneFeatureMixin) and "Scaler" in type(step).__name__ for step in earlier
        ):
            return None
        if hasattr(self._last_step, "coef_") and hasattr(self._last_step, "intercept_"):
            return shap.LinearExplainer(self._last_step, np.asarray(self._transformed(sample)))
        return self._tree_explainer

    @cached_property
    def _tree_explainer(self) -> Any:
        import shap

        known = shap.TreeExplainer.supports_model_with_masker(self._last_step, None)
        return shap.TreeExplainer(self._last_step) if known else None


@cache
def _skops() -> Any:
    """Its import walks all of scikit-learn. Two packages there would load torch and Dask, which takes 2 s."""
    skipped = {f"sklearn.externals.array_api_compat.{name}" for name in ("torch", "dask")} - set(sys.modules)
    # None makes an import fail, and the walk passes over such a package.
    sys.modules.update(dict.fromkeys(skipped))  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        for name in skipped:
            del sys.modules[name]
    return skops.io
