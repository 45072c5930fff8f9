"""The contract: a provider fits a model, and a model scores inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from whybt.arrays import Floats
from whybt.signals.features import FeatureSpec, feature_names
from whybt.signals.shapley import Attribution, Background, roughly_sampled
from whybt.signals.stored import State, restore
from whybt.signals.table import Layout

if TYPE_CHECKING:
    from whybt.signals.training import Examples, Training

# A margin is a score on a scale of its own. A volatility sizes trades, and gives no direction.
Unit = Literal["log-odds", "return", "margin", "volatility"]

# For each node, the weight of the edge from each possible parent.
Graph = dict[str, dict[str, float]]


def listed(features: Iterable[FeatureSpec] | str) -> list[FeatureSpec]:
    """From any collection, such as a DataFrame's columns, or from one name."""
    return [features] if isinstance(features, str) else list(features)


class Model(ABC):
    """Only `score` must be written."""

    # Set it if the model reads only a part of its provider's inputs.
    layout: Layout | None = None

    @abstractmethod
    def score(self, inputs: Floats) -> Floats:
        """One score for each input, above 0 for up. No score may depend on the other inputs."""

    def attribute(self, one: Floats, background: Background) -> Attribution:
        """The SHAP values of one input. `background()` gives a sample of the training inputs."""
        return roughly_sampled(self.score, self.rough_score, one, self.comparable(background(), one))

    def attribute_lags(self, one: Floats, background: Background) -> Attribution:
        """With each value of the window as a player, in the order of `one.ravel()`."""
        return roughly_sampled(
            lambda cells: self.score(cells.reshape(-1, *one.shape)),
            lambda cells: self.rough_score(cells.reshape(-1, *one.shape)),
            one.ravel(),
            self.comparable(background(), one).reshape(-1, one.size),
        )

    def rough_score(self, inputs: Floats) -> Floats:
        """`score`, which may round more if that is quicker. It is only averaged, and decides no trade."""
        return self.score(inputs)

    def comparable(self, background: Floats, one: Floats) -> Floats:
        """The background as SHAP is to mix it with `one`. Its scores must stay as they are."""
        return background

    def attribute_all(self, inputs: Floats, background: Background) -> Mapping[str, Floats] | None:
        """For a model that explains many inputs fast: their SHAP values, for "score" and for any classes."""
        return None

    def edges(self) -> dict[str, float] | None:
        """A causal model's weight for each feature's edge into the target, zeros included."""
        return None

    def feature_edges(self, inputs: Floats) -> Graph:
        """A causal model's edges among its features, given its training inputs. Only a shown graph needs them."""
        return {}

    def details(self) -> Mapping[str, Any]:
        """JSON values about the fit, such as tuned settings. Each trade shows them."""
        return {}

    def state(self) -> State:
        """JSON values from which `Provider.restore` rebuilds the model. Without any, it is fitted again."""
        return {}


class Provider(ABC):
    """Only `features` and `fit` must be written.

    Attributes
    ----------
    features
        Names from the catalogue, import paths, or functions of a DataFrame of candles.
    lookback
        None: inputs have the shape (decisions, features). Otherwise (decisions, lookback, features).
    horizon
        How many candles ahead the labels look.
    unit
        What a score is.
    min_rows
        The fewest rows that a fit needs. 0: it learns nothing from history.
    delay
        How many candles after its fit time a model takes over. On paper, such a fit runs in the background.
    takes_missing
        Whether inputs may hold NaN. Otherwise a missing value is given as its training mean.
    trained_until
        For a model that was trained elsewhere, when its data ended. It decides nothing before then.
    causal
        Whether its models have edges.
    thread_safe
        Whether a replay may run several of its fits at once, each on a thread.
    """

    features: Sequence[FeatureSpec] = ()
    lookback: int | None = None
    horizon: int = 1
    unit: Unit = "log-odds"
    min_rows: int = 30
    delay: int = 0
    takes_missing: bool = False
    trained_until: int | None = None
    causal: bool = False
    thread_safe: bool = False

    @abstractmethod
    def fit(self, training: Training) -> Model:
        """Equal training data must give an equal model, so seed whatever is random."""

    def refit(self, model: Model, examples: Examples) -> Model:
        """For filter.min_stability: a causal model on a resample of its rows, with its tuned settings kept."""
        raise NotImplementedError

    def restore(self, state: State) -> Model:
        return restore(state)

    @property
    def layout(self) -> Layout:
        return Layout(feature_names(listed(self.features)), self.lookback)

    @property
    def edge_names(self) -> tuple[str, ...]:
        """The edges into the target that a causal model can have."""
        return self.layout.features
