"""Synthetic outside tables, and a small XGBoost config, for tests."""

import numpy as np
import pandas as pd

from whybt.market.times import DAY

BOOSTED = (
    "model.provider=xgboost",
    "filter.edges=[]",
    "walk_forward.train=3 weeks",
    "walk_forward.validation=1 week",
    "walk_forward.refit=1 week",
    "model.select=8",
    "model.rounds=[5, 10]",
    "model.max_depth=3",
    "model.min_child_weight=1",
    "model.retune=2 months",
    "model.tune_on=2 months",
)


def daily_table(candles, names, seed=0):
    """Random positive numbers for each day of `candles`, and a few days before."""
    days = np.arange(candles.time[0] // DAY - 5, candles.time[-1] // DAY + 1) * DAY
    values = np.random.default_rng(seed).lognormal(10, 0.3, (len(days), len(names)))
    return pd.DataFrame(values, index=pd.to_datetime(days, unit="ms").rename("time"), columns=list(names))
