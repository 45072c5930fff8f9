"""Fits a scikit-learn estimator walk-forward, or trades one that is trained already."""

from collections.abc import Sequence
from contextlib import suppress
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
from whybt.signals.catalogue import FEATURES, OPEN_FILTER_FEATURES
from whybt.signals.estimators.model import EstimatorModel
from whybt.signals.features import FeatureSpec
from whybt.signals.linear import standardise
from whybt.signals.provider import Provider, listed
from whybt.signals.stored import State
from whybt.signals.training import Training


class SklearnProvider(Provider):
    """A classifier learns whether the close `horizon` candles on is higher, and a regressor the return to it.

    A copy is fitted for each period, with any unset `random_state` at 0. A bare estimator gets standardised
    features, and a pipeline, or a search over one, the raw ones in a DataFrame.

    With `trained_until`, the last month or day of its data, a trained estimator is used as it is, on raw
    features, and only after that time. The higher of a classifier's two numeric classes means up.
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
        self.features = known or OPEN_FILTER_FEATURES if features is None else listed(features)
        # A stack shows neither method until it is fitted.
        gives_odds = hasattr(estimator, "predict_proba") or not hasattr(estimator, "decision_function")
        self.unit = "return" if is_regressor(estimator) else "log-odds" if gives_odds else "margin"
        if trained_until:
            self.trained_until, self.min_rows = parse_period(trained_until).end, 0
        self._check_training(given=features is not None)
        count = len(self.layout.features)
        self._as_given = EstimatorModel(estimator, np.zeros(count), np.ones(count))
        if trained_until:
            # One that was trained with missing values must go on seeing them.
            with suppress(ValueError):
                self.takes_missing = bool(
                    np.isfinite(self._as_given.score(np.full((1, count), np.nan))).all()
                )

    def fit(self, training: Training) -> EstimatorModel:
        if self.trained_until:
            return self._as_given
        names, mean, scale = self.layout.features, self._as_given.mean, self._as_given.scale
        examples, estimator = training.both, clone(self._estimator)
        rows = examples.inputs
        labels = examples.returns[:, -1] if self.unit == "return" else examples.rose * 1
        if not any(isinstance(each, Pipeline) for each in (estimator, getattr(estimator, "estimator", None))):
            rows, mean, scale = standardise(rows)
        if self.unit != "return" and not np.ptp(labels):
            estimator = DummyClassifier()
        unset = [key for key, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{key: 0 for key in unset if key.endswith("random_state")})
        try:
            estimator.fit(pd.DataFrame(rows, columns=names), labels)
        except ValueError as error:
            raise InputError(f"{type(estimator).__name__} could not be fitted: {error}") from error
        if self.unit == "log-odds" and not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"{type(estimator).__name__} gives no probabilities. Wrap it in CalibratedClassifierCV."
            )
        return EstimatorModel(estimator, mean, scale)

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
        count = getattr(estimator, "n_features_in_", None)
        known = getattr(estimator, "feature_names_in_", None)
        if (not given and known is None) or count not in (None, len(self.layout.features)):
            raise InputError(f"This {name} was trained on {count} features. Name them, in their order.")
        names = self.layout.features
        # Columns with names of the user's own can only be matched by their place.
        if known is not None and any(
            was != now and (was in names or was in FEATURES) for was, now in zip(known, names, strict=True)
        ):
            raise InputError(
                f"This {name} was trained on {', '.join(known)}, in that order, and is given {', '.join(names)}."
            )
        if is_classifier(estimator) and (
            len(estimator.classes_) != 2 or estimator.classes_.dtype.kind not in "biuf"
        ):
            raise InputError(
                f"This {name} has the classes {estimator.classes_.tolist()}. "
                "It must have two numbers, the higher for a rise."
            )
