"""The CNN-LSTM paper's networks. Each maps (batch, lookback, series) to (batch, horizon)."""

import torch
from torch import Tensor, nn

_KERNEL, _POOL = 3, 2


def head(inputs: int, units: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(inputs, units), nn.ReLU(), nn.Linear(units, outputs))


class Convolution(nn.Module):
    """Conv1D, ReLU and max pooling along time, as one matrix product. That is quickest at these sizes."""

    def __init__(self, series: int, units: int) -> None:
        super().__init__()
        self.filters = nn.Linear(_KERNEL * series, units)

    @staticmethod
    def length(lookback: int) -> int:
        return (lookback - _KERNEL + 1) // _POOL

    def forward(self, windows: Tensor) -> Tensor:
        # With an odd length, the oldest candle is left out rather than the deciding one.
        steps = self.length(windows.shape[1]) * _POOL
        windows = windows[:, -(steps + _KERNEL - 1) :]
        found = self.filters(torch.cat([windows[:, lag : lag + steps] for lag in range(_KERNEL)], dim=2))
        return torch.maximum(found[:, 0::_POOL], found[:, 1::_POOL]).relu()


class Cnn(nn.Module):
    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        self.convolution = Convolution(series, units)
        self.head = head(Convolution.length(lookback) * units, units, horizon, dropout)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.convolution(windows).flatten(1))  # type: ignore[no-any-return]


class Lstm(nn.Module):
    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(series, units, batch_first=True)
        self.head = head(units, units, horizon, dropout)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.lstm(windows)[1][0][0])  # type: ignore[no-any-return]


class CnnLstm(nn.Sequential):
    def __init__(self, lookback: int, series: int, horizon: int, units: int, dropout: float) -> None:
        super().__init__(
            Convolution(series, units), nn.Dropout(dropout), Lstm(lookback, units, horizon, units, dropout)
        )


class Vae(nn.Module):
    """A variational autoencoder of single candles. Called, it gives their latent means."""

    def __init__(self, series: int, units: int, latent: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(series, units), nn.ReLU())
        self.mean, self.log_variance = nn.Linear(units, latent), nn.Linear(units, latent)
        self.decoder = nn.Sequential(nn.Linear(latent, units), nn.ReLU(), nn.Linear(units, series))

    def forward(self, candles: Tensor) -> Tensor:
        return self.mean(self.encoder(candles))  # type: ignore[no-any-return]

    def loss(self, candles: Tensor, kl_weight: float) -> Tensor:
        """Each candle's squared reconstruction error and weighted KL divergence, averaged."""
        hidden = self.encoder(candles)
        mean, log_variance = self.mean(hidden), self.log_variance(hidden)
        latent = mean + (log_variance / 2).exp() * torch.randn(mean.shape, device=mean.device) * self.training
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        error: Tensor = (self.decoder(latent) - candles).square().sum()
        return (error + kl_weight * divergence) / len(candles)  # type: ignore[no-any-return]
