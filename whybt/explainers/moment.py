"""What an explainer is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from whybt.arrays import Floats
from whybt.market.candles import Candles
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.provider import Model


@dataclass(frozen=True)
class Moment:
    """All that was known at one decision, and nothing later.

    `candles` ends with the deciding candle and `row` holds its features. `peek` takes OHLCV columns of
    candles that could have stood in its place, and gives their rows. `level` is the account value at which
    a loss guard tripped, if one did.
    """

    candles: Candles
    features: tuple[str, ...]
    row: Floats
    peek: Callable[[Mapping[str, Floats]], Floats]
    model: Model
    causal_filter: CausalFilter
    reason: str
    level: float | None


# Returns plain JSON values.
Explainer = Callable[[Moment], Mapping[str, Any]]
