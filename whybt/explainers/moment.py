"""What an explainer is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from whybt.arrays import Floats
from whybt.market.candles import Candles
from whybt.signals.catalogue import Feature
from whybt.signals.fitted import Fitted
from whybt.signals.gate import Gate
from whybt.signals.shapley import Background
from whybt.signals.thresholds import Thresholds


@dataclass(frozen=True)
class Moment:
    """All that was known at one decision, and nothing later.

    `candles` ends with the deciding candle, and `input` is what the model read. `peek` takes candles that
    could have stood in its place, and gives the input for each. `background()` gives a sample of the training
    inputs. `level` is the account value of a loss guard, or the price of a stop, that tripped.
    """

    candles: Candles
    input: Floats
    peek: Callable[[Candles], Floats]
    model: Fitted
    background: Background
    described: Mapping[str, Feature]
    thresholds: Thresholds
    edges: Mapping[str, float]
    causal_filter: Gate
    reason: str
    level: float | None

    @property
    def features(self) -> tuple[str, ...]:
        return self.model.layout.features

    @property
    def row(self) -> Floats:
        """The features of the deciding candle."""
        return self.model.layout.latest(self.input)


# Returns plain JSON values.
Explainer = Callable[[Moment], Mapping[str, Any]]
