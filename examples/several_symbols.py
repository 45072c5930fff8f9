"""Two symbols in one run, with a budget each."""

import whybt

candles = {"ONE/USDT": whybt.demo_candles(seed=1), "TWO/USDT": whybt.demo_candles(seed=2)}
budgets = {"symbols": {"ONE/USDT": {"cash": 7000}, "TWO/USDT": {"cash": 3000}}}
run = whybt.backtest(data=candles, start="2006-01", overrides=budgets)
print(run)
print(run.of("TWO/USDT").months()[["month", "return", "filter_open"]])
