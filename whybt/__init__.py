"""whybt: a backtrader plugin that says why each trade happened."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from whybt.errors import InputError

if TYPE_CHECKING:
    from whybt.api.backtests import backtest, demo, fetch
    from whybt.api.control import Operator
    from whybt.api.live import paper, preflight
    from whybt.api.runs import Explained, Run
    from whybt.engine.config import Config, load_config
    from whybt.explainers.moment import Moment

__all__ = [
    "Config",
    "Explained",
    "InputError",
    "Moment",
    "Operator",
    "Run",
    "backtest",
    "demo",
    "fetch",
    "load_config",
    "paper",
    "preflight",
]

# Imported on first use, so that `whybt --help` loads no numeric library.
_HOMES = {
    "backtest": "api.backtests",
    "demo": "api.backtests",
    "fetch": "api.backtests",
    "paper": "api.live",
    "preflight": "api.live",
    "Operator": "api.control",
    "Explained": "api.runs",
    "Run": "api.runs",
    "Config": "engine.config",
    "load_config": "engine.config",
    "Moment": "explainers.moment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whybt' has no attribute {name!r}")
    return getattr(import_module(f"whybt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
