"""Fits a scikit-learn estimator walk-forward, or trades one that is trained already."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from whybt.errors import InputError
from whybt.market.times import parse_period
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.estimators.model import EstimatorModel
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import standardise
from whybt.signals.provider import Provider
from whybt.signals.stored import State
from whybt.signals.training import Training


class SklearnProvider(Provider):
    """A classifier learns whether the close `horizon` candles on is higher, and a regressor the return to it.

    A copy is fitted for each period, with any unset `random_state` at 0. A bare estimator gets standardised
    features, and a pipeline the raw ones in a DataFrame.

    With `trained_until`, the last month or day of its data, a trained estimator is used as it is, on raw
    features, and only after that time. The higher of a classifier's two classes means up.
    """

    def __init__(
        self,
        estimator: Any,
        features: Sequence[FeatureSpec] | None = None,
        *,
        horizon: int = 1,
        trained_until: str | date | None = None,
    ) -> None:
        if not hasattr(estimator, "__sklearn_tags__") or isinstance(estimator, type):
            raise InputError(f"{estimator!r} is not a scikit-learn estimator. Give an instance of one.")
        if not (is_classifier(estimator) or is_regressor(estimator)):
            raise InputError(f"{type(estimator).__name__} is neither a classifier nor a regressor.")
        self._estimator, self.horizon = estimator, horizon
        known = tuple(getattr(estimator, "feature_names_in_", ()))
        self.features = features or known or OPEN_FILTER_FEATURES
        gives_odds = hasattr(estimator, "predict_proba")
        self.unit = "return" if is_regressor(estimator) else "log-odds" if gives_odds else "margin"
        if is_classifier(estimator) and not (gives_odds or hasattr(estimator, "decision_function")):
            raise InputError(
                f"{type(estimator).__name__} gives neither probabilities nor margins to explain."
            )
        if trained_until:
            self.trained_until, self.min_rows = parse_period(trained_until).end, 0
        self._check_training(given=bool(features))
        count = len(self.layout.features)
        self._as_given = EstimatorModel(estimator, np.zeros(count), np.ones(count))

    def fit(self, training: Training) -> EstimatorModel:
        if self.trained_until:
            return self._as_given
        names, mean, scale = self.layout.features, self._as_given.mean, self._as_given.scale
        examples, estimator = training.both, clone(self._estimator)
        rows, labels = (
            examples.inputs,
            examples.returns[:, -1] if self.unit == "return" else examples.rose * 1,
        )
        if not isinstance(estimator, Pipeline):
            rows, mean, scale = standardise(rows)
        if self.unit != "return" and not np.ptp(labels):
            estimator = DummyClassifier()
        unset = [key for key, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{key: 0 for key in unset if key.endswith("random_state")})
        try:
            return EstimatorModel(estimator.fit(pd.DataFrame(rows, columns=names), labels), mean, scale)
        except ValueError as error:
            raise InputError(f"{type(estimator).__name__} could not be fitted: {error}") from error

    def restore(self, state: State) -> EstimatorModel:
        return EstimatorModel.from_state(state, trusted=True)

    def _check_training(self, *, given: bool) -> None:
        estimator, name = self._estimator, type(self._estimator).__name__
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            if self.trained_until:
                raise InputError(f"trained_until is set, and this {name} is not trained.") from None
            return
        if not self.trained_until:
            raise InputError(
                f"This {name} is trained already. To trade it as it is, give trained_until, the last month or "
                "day of its data. To fit it walk-forward, give an untrained copy (sklearn.base.clone)."
            )
        count, known = (
            getattr(estimator, "n_features_in_", None),
            getattr(estimator, "feature_names_in_", None),
        )
        if (not given and known is None) or count not in (None, len(self.layout.features)):
            raise InputError(f"This {name} was trained on {count} features. Name them, in their order.")
        if (
            known is not None
            and set(known) == set(self.layout.features)
            and tuple(known) != self.layout.features
        ):
            raise InputError(f"This {name} was trained on its features in the order {', '.join(known)}.")
        if is_classifier(estimator) and len(estimator.classes_) != 2:
            raise InputError(f"This {name} has {len(estimator.classes_)} classes, and must have two.")
