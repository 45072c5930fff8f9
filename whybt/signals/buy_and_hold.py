"""The benchmark provider: always up."""

from collections.abc import Sequence

import numpy as np

from whybt.arrays import Bools, Floats
from whybt.signals.features import FeatureSet
from whybt.signals.linear import LinearModel


class BuyAndHold:
    features = FeatureSet(())
    min_rows = 0
    alpha_range = (0.0, 0.0)

    def fit(self, rows: Floats, labels: Bools, alphas: Sequence[float]) -> list[LinearModel]:
        nothing = np.empty(0)
        return [LinearModel((), nothing, nothing, nothing, intercept=1.0) for _ in alphas]
