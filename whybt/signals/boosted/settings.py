"""The [model] section for `provider = "xgboost"`."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from whybt.market.spans import SpanText
from whybt.plugins import require
from whybt.signals.catalogue import EVERYTHING
from whybt.signals.settings import FeatureNames, ProviderSettings

if TYPE_CHECKING:
    from whybt.signals.provider import Provider

_one_or_more = BeforeValidator(lambda value: tuple(value) if isinstance(value, list | tuple) else (value,))


class BoostedSettings(ProviderSettings):
    """The model that gives the signal: XGBoost, which calls the next candle Uptrend, Downtrend or Stationary."""

    provider: Literal["xgboost"] = "xgboost"
    """Which provider. It decides the other settings of this section."""

    features: FeatureNames = (EVERYTHING,)
    """What it may select from. "all" includes on-chain metrics if data.onchain is set. See whybt features."""

    select: int = Field(default=30, ge=0)
    """How many features are kept, by their total gain. 0: all of them."""

    flat_share: float = Field(default=1 / 3, ge=0, le=0.9)
    """The share of the training rows, those with the smallest returns, that are Stationary."""

    flat_return: float | None = Field(default=None, ge=0, lt=1)
    """If set, a return up to this fraction in size is Stationary, whatever their share."""

    retune: SpanText = "12 months"
    """Features are selected and settings tuned at the start of each calendar period of this length."""

    tune_on: SpanText = "24 months"
    """They are chosen on this span before the period, or on as much of it as there is."""

    max_depth: Annotated[
        tuple[Annotated[int, Field(ge=1, le=12)], ...], _one_or_more, Field(min_length=1)
    ] = (2, 3, 4)
    """The depths of tree to choose from."""

    rounds: Annotated[tuple[Annotated[int, Field(ge=1, le=2000)], ...], _one_or_more, Field(min_length=1)] = (
        10,
        20,
        40,
        80,
    )
    """The numbers of boosting rounds to choose from. Each round adds a tree for each class."""

    min_child_weight: Annotated[
        tuple[Annotated[float, Field(gt=0)], ...], _one_or_more, Field(min_length=1)
    ] = (1.0, 5.0)
    """XGBoost's least weights of a leaf to choose from. A row weighs about 0.44."""

    learning_rate: float = Field(default=0.1, gt=0, le=1)
    """XGBoost's shrinkage of each tree."""

    max_bin: int = Field(default=32, ge=2, le=1024)
    """How many thresholds a feature offers. 32 leave six rows to a bin in six months of daily candles."""

    def build(self) -> Provider:
        require("xgboost", "xgboost")
        from whybt.signals.boosted.provider import Boosted

        return Boosted(self)
