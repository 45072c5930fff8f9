"""A scikit-learn regressor, fitted walk-forward, that buys only when its forecast beats the fees."""

from sklearn.ensemble import RandomForestRegressor

import whybt


def body(candles):
    return candles.close / candles.open - 1


forest = whybt.SklearnProvider(
    RandomForestRegressor(20, max_depth=3), [whybt.feature(window=1)(body), "RSI_7"]
)
settings = {"rule.min_return": 0.002, "filter.edges": []}
run = whybt.backtest(data=whybt.demo_candles(), start="2006-06", provider=forest, overrides=settings)
print(run.explain(1))
