"""whybt: a backtrader plugin that says why each trade happened."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whybt.errors import InputError

if TYPE_CHECKING:
    from whybt.api.audits import verify
    from whybt.api.backtests import backtest, demo, demo_candles, fetch
    from whybt.api.cerebro import Recorder, Signal
    from whybt.api.checks import check
    from whybt.api.control import Operator
    from whybt.api.cryptomle import reproduce_cryptomle, write_dashboard
    from whybt.api.explorer import serve
    from whybt.api.features import catalogue
    from whybt.api.forecasting import reproduce_cnn_lstm, reproduce_counterfactuals
    from whybt.api.live import paper, preflight
    from whybt.api.robustness import robustness
    from whybt.api.runs import Explained, Run
    from whybt.api.sweeps import Sweep, sweep
    from whybt.engine.config import Config, load_config
    from whybt.explainers.moment import Moment
    from whybt.research.importance.overlap import rank_biased_overlap
    from whybt.research.importance.study import overlap_between
    from whybt.signals.combined import Combined
    from whybt.signals.estimators.provider import SklearnProvider
    from whybt.signals.forecasts import Forecaster
    from whybt.signals.neural.adapter import TorchProvider
    from whybt.signals.own_features import feature
    from whybt.signals.provider import Model, Provider
    from whybt.signals.shapley import Attribution
    from whybt.signals.training import Training

__all__ = [
    "Attribution",
    "Combined",
    "Config",
    "Explained",
    "Forecaster",
    "InputError",
    "Model",
    "Moment",
    "Operator",
    "Provider",
    "Recorder",
    "Run",
    "Signal",
    "SklearnProvider",
    "Sweep",
    "TorchProvider",
    "Training",
    "backtest",
    "catalogue",
    "check",
    "demo",
    "demo_candles",
    "feature",
    "fetch",
    "load_config",
    "overlap_between",
    "paper",
    "preflight",
    "rank_biased_overlap",
    "reproduce_cnn_lstm",
    "reproduce_counterfactuals",
    "reproduce_cryptomle",
    "robustness",
    "serve",
    "sweep",
    "verify",
    "write_dashboard",
]

# Imported on first use, so that `whybt --help` loads no numeric library.
_HOMES = {
    "backtest": "api.backtests",
    "demo": "api.backtests",
    "demo_candles": "api.backtests",
    "fetch": "api.backtests",
    "verify": "api.audits",
    "check": "api.checks",
    "Recorder": "api.cerebro",
    "Signal": "api.cerebro",
    "paper": "api.live",
    "preflight": "api.live",
    "serve": "api.explorer",
    "Operator": "api.control",
    "catalogue": "api.features",
    "reproduce_cryptomle": "api.cryptomle",
    "write_dashboard": "api.cryptomle",
    "overlap_between": "research.importance.study",
    "rank_biased_overlap": "research.importance.overlap",
    "Explained": "api.runs",
    "Run": "api.runs",
    "Config": "engine.config",
    "load_config": "engine.config",
    "Moment": "explainers.moment",
    "Combined": "signals.combined",
    "SklearnProvider": "signals.estimators.provider",
    "feature": "signals.own_features",
    "Model": "signals.provider",
    "Provider": "signals.provider",
    "Attribution": "signals.shapley",
    "Forecaster": "signals.forecasts",
    "TorchProvider": "signals.neural.adapter",
    "reproduce_cnn_lstm": "api.forecasting",
    "reproduce_counterfactuals": "api.forecasting",
    "Training": "signals.training",
    "reproduce_open_filter": "api.open_filter",
    "robustness": "api.robustness",
    "sweep": "api.sweeps",
    "Sweep": "api.sweeps",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whybt' has no attribute {name!r}")
    return getattr(import_module(f"whybt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
