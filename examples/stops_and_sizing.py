"""The built-in strategy with a no-trade band, volatility-targeted size and stops."""

import whybt

settings = {
    "rule": {"entry": 0.56, "exit": 0.44},
    "sizing": {"target_volatility": 0.3},
    "stops": {"stop_loss": 0.015, "take_profit": 0.04, "trailing_stop": 0.02},
}
run = whybt.backtest(data=whybt.demo_candles(), start="2006-01", overrides=settings)
print(run)
print(run.explain(run.trades().query("reason == 'stop_loss'").id.iloc[0]))
