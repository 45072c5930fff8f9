"""ARIMA by statsmodels and GARCH by arch, reduced to the plain numbers that forecast from a window."""

import warnings
from typing import NamedTuple

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError


def log_returns(closes: Floats) -> Floats:
    """Along the last axis."""
    return np.ascontiguousarray(np.diff(np.log(closes)))


class Extrapolation(NamedTuple):
    """The log return to each next close: `intercepts` plus `weights`, (steps, returns), on the past returns."""

    weights: Floats
    intercepts: Floats

    def returns(self, closes: Floats) -> Floats:
        return np.asarray(np.expm1(np.matvec(self.weights, log_returns(closes)) + self.intercepts))


def drift(lookback: int, horizon: int) -> Extrapolation:
    """The window's mean log return carries on. With a window of one candle, tomorrow equals today."""
    steps = np.arange(1.0, horizon + 1)
    return Extrapolation(np.outer(steps, np.ones(lookback - 1)) / max(lookback - 1, 1), np.zeros(horizon))


def fit_arima(returns: Floats, ar: int, ma: int, lookback: int, horizon: int) -> Extrapolation:
    """ARIMA(ar, 1, ma) with drift on log prices, given their differences."""
    from scipy.linalg import solve_toeplitz, toeplitz
    from statsmodels.tsa.arima.model import ARIMA
    from statsmodels.tsa.arima_process import arma_acovf

    spread = _spread(returns, "ARIMA")
    with warnings.catch_warnings():
        # Returns are nearly white noise, so the likelihood is flat and the first guess often unusable.
        warnings.filterwarnings("ignore", message=".*(starting (autoregressive|MA)|failed to converge)")
        fitted = ARIMA(returns / spread, order=(ar, 0, ma), trend="c").fit(cov_type="none")
    # The best linear predictor from a finite window, which is what the Kalman filter computes.
    count = lookback - 1
    covariances = arma_acovf(fitted.polynomial_ar, fitted.polynomial_ma, count + horizon)
    weights = solve_toeplitz(covariances[:count], toeplitz(covariances)[:count, count:]).T
    intercepts = fitted.params[0] * spread * (1 - weights.sum(axis=1))
    return Extrapolation(weights.cumsum(axis=0), intercepts.cumsum())


class Garch(NamedTuple):
    """GARCH(1,1) of log returns with a constant mean."""

    mean: float
    omega: float
    alpha: float
    beta: float

    def variance(self, closes: Floats) -> Floats:
        """That of each window's next log return. The recursion starts from the window's own variance."""
        squares = (log_returns(closes) - self.mean) ** 2
        decay = self.beta ** np.arange(squares.shape[1])[::-1]
        start = self.beta ** squares.shape[1] * squares.mean(axis=1)
        return np.asarray(start + np.vecdot(self.omega + self.alpha * squares, decay))


def fit_garch(returns: Floats) -> Garch:
    from arch import arch_model

    spread = _spread(returns, "GARCH")
    fitted = arch_model(returns / spread, rescale=False).fit(disp="off", show_warning=False)
    mean, omega, alpha, beta = fitted.params.tolist()
    return Garch(mean * spread, omega * spread**2, alpha, beta)


def _spread(returns: Floats, name: str) -> float:
    """Both optimisers want returns of about 1."""
    if not (spread := float(returns.std())) > 1e-12:
        raise InputError(f"{name} cannot be fitted, as the closes of the training span never vary.")
    return spread
