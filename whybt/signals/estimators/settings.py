"""The [model] section of a scikit-learn estimator."""

from typing import TYPE_CHECKING

from pydantic import Field

from whybt.market.settings import When
from whybt.plugins import resolve
from whybt.signals.settings import FeatureNames, Options, ProviderSettings, made_with

if TYPE_CHECKING:
    from whybt.signals.provider import Provider


class SklearnSettings(ProviderSettings):
    """The model that gives the signal: a scikit-learn classifier, regressor or pipeline."""

    estimator: str
    """A class, a function that makes one, or an estimator, as module:name."""

    options: Options
    """The keyword arguments that it is made with."""

    features: FeatureNames | None = None
    """Its inputs. Unset: those that it was trained on, or else the Open-filter strategy's."""

    horizon: int = Field(default=1, ge=1, le=1000)
    """How many candles ahead it predicts."""

    trained_until: When | None = None
    """For an estimator that is trained already and is to stay so: the last month or day of its data."""

    def build(self) -> Provider:
        from whybt.signals.estimators.provider import SklearnProvider

        estimator = made_with(resolve(self.estimator), self.options, self.estimator)
        return SklearnProvider(
            estimator, self.features, horizon=self.horizon, trained_until=self.trained_until
        )
