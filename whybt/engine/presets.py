"""The ready configs, written out with every setting's description."""

import json
import textwrap
from pathlib import Path
from typing import Any

from whybt.engine.config import load_config
from whybt.errors import InputError
from whybt.settings import Settings

PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "open_filter": ("Trade only in months whose causal graph has the edge Open -> target.", {}),
    "no_filter": ("The same model as open_filter, traded in every month.", {"filter.edges": []}),
    "buy_and_hold": (
        "Buy at the first open and hold.",
        {"model.provider": "buy_and_hold", "filter.edges": []},
    ),
    "cryptomle": (
        "XGBoost on the whole feature catalogue, refitted each day on the last six months.",
        {
            "data.timeframe": "1d",
            "model.provider": "xgboost",
            "walk_forward": {"train": "5 months", "refit": "1 candle"},
            "filter.edges": [],
        },
    ),
    "lstm": (
        "The Open-filter paper's benchmark: an LSTM that calls the next candle's direction.",
        {"model.provider": "lstm_direction", "filter.edges": []},
    ),
    "cnn_lstm_vae": (
        "Hold while a CNN-LSTM on an autoencoder's features forecasts a higher next close.",
        {"model.provider": "cnn_lstm_vae", "filter.edges": []},
    ),
    "nbeats": (
        "Hold while N-BEATS forecasts a higher close seven candles on.",
        {"model.provider": "nbeats", "filter.edges": []},
    ),
}

# Shown, commented out, for the settings that are unset by default.
_EXAMPLES: dict[str, object] = {
    "file": "BTCUSDT_4h.csv",
    "url": "http://127.0.0.1:8080",
    "symbol": "BTC/USDT",
    "timeframe": "4h",
    "history_start": "2018-01-01",
    "start": "2020-10",
    "end": "2025-09",
    "date_order": "day_first",
    "onchain": "btc.csv",
    "flat_return": 0.01,
    "lot_step": 0.00001,
    "min_order": 5.0,
    "graph": {"features": ["Open", "Close", "RSI_7"], "alpha_min": 0.001},
    "target_volatility": 0.3,
    "max_volatility": 1.0,
    "stop_loss": 0.05,
    "take_profit": 0.1,
    "trailing_stop": 0.05,
    "min_stability": 0.8,
    "folder": "my_code",
    "max_drawdown": 0.25,
    "max_daily_loss": 0.05,
    "trading_url": "http://127.0.0.1:8080",
}
_SYMBOLS = (
    "# For several symbols with a budget each, a table for each. All other settings are shared.",
    '# [symbols."BTC/USDT"]',
    "# cash = 6000.0",
    '# file = "BTCUSDT_4h.csv"',
)
_WIDTH = 100


def render(name: str) -> str:
    purpose, overrides = PRESETS[name]
    lines = [f"# {purpose}", f"# Run it with: whybt backtest {name}.toml --data FILE"]
    for section, settings in load_config(None, overrides):
        if isinstance(settings, Settings):
            lines += ["", *_comment(settings.__doc__), f"[{section}]"]
            # The provider decides the other settings, so it comes first.
            for key, value in sorted(settings.model_dump().items(), key=lambda item: item[0] != "provider"):
                lines += _comment(type(settings).model_fields[key].description)
                # Each provider has its own defaults, which must not outlive a change of provider.
                own = section == "model" and key != "provider" and value is not None
                lines += [f"# {line}" if own else line for line in _assignment(key, value)]
    return "\n".join([*lines, "", *_SYMBOLS]) + "\n"


def write_presets(folder: Path) -> tuple[list[Path], list[Path]]:
    """Write the ready configs that `folder` lacks. Returns the files written and the files left alone."""
    paths = {name: folder / f"{name}.toml" for name in PRESETS}
    kept = [path for path in paths.values() if path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            if path not in kept:
                path.write_text(render(name), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return [path for path in paths.values() if path not in kept], kept


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _assignment(key: str, value: object) -> list[str]:
    if value is None:
        return [f"# {key} = {_toml(_EXAMPLES[key])}"]
    line = f"{key} = {_toml(value)}"
    # Only a list may run over several lines.
    return textwrap.wrap(line, _WIDTH - 2, subsequent_indent="    ") if isinstance(value, tuple) else [line]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)
