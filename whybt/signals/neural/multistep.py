"""The counterfactual paper's networks. Each maps (batch, lookback, series) to (batch, horizon)."""

import torch
from torch import Tensor, nn

from whybt.signals.neural.networks import head

_BLOCKS, _BLOCK_LAYERS = 3, 4


class Gru(nn.Module):
    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        self.gru = nn.GRU(series, units, num_layers=2, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(units, horizon))

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.gru(windows)[1][-1])  # type: ignore[no-any-return]


class Seq2Seq(nn.Module):
    """A GRU encoder, and a GRU decoder that reads its own last forecast."""

    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.GRU(series, units, batch_first=True), nn.GRUCell(1, units)
        self.head, self.horizon = head(units, units, 1, dropout), horizon

    def forward(self, windows: Tensor) -> Tensor:
        state, steps = self.encoder(windows)[1][0], [windows.new_zeros(len(windows), 1)]
        for _ in range(self.horizon):
            state = self.decoder(steps[-1], state)
            steps.append(self.head(state))
        return torch.cat(steps[1:], dim=1)


class WaveNet(nn.Module):
    """Gated causal convolutions of width 2 and dilations 1, 2, 4 and so on, with residual and skip paths.

    The forecast reads only the last time step, which depends on every second step of the first layer, every
    fourth of the next, and so on. Only those are computed.
    """

    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        depth = (lookback - 1).bit_length()
        self.embedding = nn.Linear(series, units)
        self.gates = nn.ModuleList(nn.Linear(2 * units, 2 * units) for _ in range(depth))
        self.mixes = nn.ModuleList(nn.Linear(units, units) for _ in range(depth))
        self.head = head(units, units, horizon, dropout)

    def forward(self, windows: Tensor) -> Tensor:
        steps, skips = self.embedding(windows), []
        for gate, mix in zip(self.gates, self.mixes, strict=True):
            steps = nn.functional.pad(steps, (0, 0, steps.shape[1] % 2, 0))
            signal, openness = gate(steps.reshape(len(steps), steps.shape[1] // 2, -1)).chunk(2, dim=2)
            found = mix(signal.tanh() * openness.sigmoid())
            steps = steps[:, 1::2] + found
            skips.append(found[:, -1])
        return self.head(torch.stack(skips).sum(dim=0).relu())  # type: ignore[no-any-return]


class NBeats(nn.Module):
    """Generic blocks. Each takes what it explains out of the window, and adds its part to the forecast."""

    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        cells = lookback * series
        self.blocks = nn.ModuleList(_dense(cells, units, dropout) for _ in range(_BLOCKS))
        self.forecasts = nn.ModuleList(nn.Linear(units, horizon) for _ in range(_BLOCKS))
        self.backcasts = nn.ModuleList(nn.Linear(units, cells) for _ in range(_BLOCKS - 1))

    def forward(self, windows: Tensor) -> Tensor:
        rest, parts = windows.flatten(1), []
        for index, (block, forecast) in enumerate(zip(self.blocks, self.forecasts, strict=True)):
            hidden = block(rest)
            parts.append(forecast(hidden))
            if index < len(self.backcasts):
                rest = rest - self.backcasts[index](hidden)
        return torch.stack(parts).sum(dim=0)


def _dense(inputs: int, units: int, dropout: float) -> nn.Sequential:
    widths = [inputs, *[units] * (_BLOCK_LAYERS - 1)]
    layers = [layer for width in widths for layer in (nn.Linear(width, units), nn.ReLU())]
    return nn.Sequential(*layers, nn.Dropout(dropout))
