"""Models that forecast the next closes from a window of candles."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from whybt.arrays import Floats
from whybt.signals.provider import Model


class Forecaster(Model):
    """A model whose score is the last step of a path of forecast returns.

    Only `forecast` must be written.
    """

    @abstractmethod
    def forecast(self, inputs: Floats) -> Floats:
        """For each input, the returns from its close to each of the next closes."""

    def score(self, inputs: Floats) -> Floats:
        return self.forecast(inputs)[:, -1]


class Differentiable(Forecaster):
    """A forecaster whose gradients lead the search for counterfactuals."""

    @abstractmethod
    def rough(self, inputs: Floats) -> Floats:
        """`forecast`, which may round more if that is quicker. It never decides a trade."""

    @abstractmethod
    def linearised(self, inputs: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The rough forecast, and a function from weights on its steps to the gradient of their weighted sum."""


def at_level_of(background: Floats, one: Floats, series: Sequence[str]) -> Floats:
    """Windows of `series`, rescaled to have the mean close and the mean volume of `one`.

    Otherwise SHAP would put last year's opens under today's closes, and explain a jump that no market made.
    """
    close = series.index("Close")
    factors = np.repeat(
        one[:, close].mean() / background[..., close].mean(axis=1, keepdims=True), len(series), axis=1
    )
    if "Volume" in series:
        own = one[:, series.index("Volume")].mean()
        theirs = background[..., series.index("Volume")].mean(axis=1)
        factors[:, series.index("Volume")] = np.divide(
            own, theirs, np.ones_like(theirs), where=own * theirs > 0
        )
    return np.asarray(background * factors[:, None])
