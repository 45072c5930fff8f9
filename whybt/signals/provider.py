"""What a signal provider and its fitted models must offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, overload

from whybt.arrays import Bools, Floats

if TYPE_CHECKING:
    from whybt.signals.features import FeatureSet


@overload
def is_up(score: float) -> bool: ...
@overload
def is_up(score: Floats) -> Bools: ...
def is_up(score: float | Floats) -> bool | Bools:
    """The signal. Log-odds above 0 are a probability above 0.5."""
    return score > 0


@dataclass(frozen=True)
class Attribution:
    """SHAP values of one row. `base_value` plus `values` is its score; `typical` is the background's mean."""

    method: str
    base_value: float
    values: Floats
    typical: Floats


class Model(Protocol):
    def score(self, rows: Floats) -> Floats:
        """The log-odds of a rise, for each row of features. A row's score does not depend on other rows."""

    def attribute(self, row: Floats) -> Attribution: ...

    def edges(self) -> dict[str, float]:
        """The weight of each feature's edge into the target, zeros included."""

    def state(self) -> dict[str, Any]:
        """The model as plain JSON values, with its `kind`."""


class Provider(Protocol):
    @property
    def features(self) -> "FeatureSet": ...

    @property
    def min_rows(self) -> int:
        """The fewest rows that a fit needs. 0: it needs no history."""

    @property
    def alpha_range(self) -> tuple[float, float]:
        """The largest and smallest penalty to search. If they are equal there is no search."""

    def fit(self, rows: Floats, labels: Bools, alphas: Sequence[float]) -> Sequence[Model]:
        """One model for each alpha. A label is true if the next close was higher."""
