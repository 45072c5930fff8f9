"""The paper's own solver, CausalNex, on one alpha and a few features, since each fit takes seconds."""

import whybt

model = {
    "solver": "causalnex",
    "features": ["Open", "Close", "RSI_7"],
    "alpha_max": 0.001,
    "alpha_min": 0.001,
}
run = whybt.backtest(
    data=whybt.demo_candles(), start="2006-06", overrides={"model": model, "filter.edge_threshold": 0.05}
)
print(run)
print(run.graph("2006-06"))
