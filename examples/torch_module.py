"""Trade a torch module of your own, trained walk-forward, on synthetic candles."""

from torch import nn

import whybt


class Net(nn.Module):
    """Reads (batch, lookback, features), and gives the log-odds of a higher next close."""

    def __init__(self, features, units=8):
        super().__init__()
        self.gru = nn.GRU(features, units, batch_first=True)
        self.head = nn.Linear(units, 1)

    def forward(self, windows):
        return self.head(self.gru(windows)[1][-1])


provider = whybt.TorchProvider(
    Net, ["RSI_7", "MACD_diff", "Volume"], options={"features": 3}, lookback=6, epochs=5, batch_size=128
)
run = whybt.backtest(
    data=whybt.demo_candles().tail(1300),
    provider=provider,
    overrides={"walk_forward.train": "3 months", "filter.edges": []},
)
print(run.explain(1))
print(run.whatif(1, candle=["close=+2%"]))
