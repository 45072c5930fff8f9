"""A config of several symbols, split into one config for each."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.engine.config import Config, load_config
from whybt.errors import InputError
from whybt.market.files.symbols import symbol_in

if TYPE_CHECKING:
    import pandas as pd

type OneSeries = str | os.PathLike[str] | pd.DataFrame
type Data = OneSeries | Sequence[str | os.PathLike[str]] | Mapping[str, OneSeries] | None
type Part = tuple[Config, pd.DataFrame | None]

_MOST_SYMBOLS = 200


def split(config: Config, data: Data = None) -> list[Part]:
    """Each symbol's config, with its candles if they came as a DataFrame."""
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if not config.symbols and not isinstance(data, list | tuple | Mapping):
        return [_with_data(config, data)]
    given = _by_symbol(data)
    if config.symbols and (strangers := given.keys() - config.symbols.keys()):
        raise InputError(
            f"There are candles of {min(strangers)}, and [symbols] has only {', '.join(config.symbols)}."
        )
    symbols = list(config.symbols or given)
    _check(config, symbols)
    parts = [_with_data(_narrowed(config, symbol, symbols), given.get(symbol)) for symbol in symbols]
    if given and (
        bare := [each.data.symbol for each, frame in parts if frame is None and not each.data.file]
    ):
        raise InputError(f"No candles were given for {bare[0]}. Give them for every symbol, or for none.")
    return parts


def _by_symbol(data: Data) -> dict[str, Any]:
    if isinstance(data, Mapping):
        return {str(symbol).upper(): each for symbol, each in data.items()}
    given: dict[str, Any] = {}
    for path in data if isinstance(data, list | tuple) else [] if data is None else [data]:
        symbol = symbol_in(Path(path).name) if isinstance(path, str | os.PathLike) else None
        if not symbol:
            raise InputError(
                "With several symbols, each file's name must hold its pair, like ETHUSDT_4h.csv. Otherwise set "
                "each one's file under [symbols], or in Python give a dict by symbol."
            )
        if symbol in given:
            raise InputError(
                f"Two files hold {symbol}. For one series in many files, give a folder or a quoted glob."
            )
        given[symbol] = path
    return given


def _check(config: Config, symbols: list[str]) -> None:
    if not 0 < len(symbols) <= _MOST_SYMBOLS:
        raise InputError(f"A run takes 1 to {_MOST_SYMBOLS} symbols, and was given {len(symbols)}.")
    if len({symbol.partition("/")[2] for symbol in symbols}) > 1:
        raise InputError(f"The symbols of a run need one quote currency, and these are {', '.join(symbols)}.")
    budgets = sum(each.cash or 0 for each in config.symbols.values())
    if budgets > config.account.cash != Config().account.cash:
        raise InputError(
            f"The budgets come to {budgets:,g}, which is more than account.cash, {config.account.cash:,g}."
        )
    one_symbols = {
        "data.symbol": config.data.symbol,
        "data.file": config.data.file,
        "data.onchain": config.data.onchain,
    }
    if len(symbols) > 1 and (name := next((key for key, value in one_symbols.items() if value), None)):
        raise InputError(f"{name} is for a run of one symbol. Unset it, or set it for each under [symbols].")


def _narrowed(config: Config, symbol: str, symbols: list[str]) -> Config:
    own = config.symbols[symbol].model_dump(exclude_none=True) if config.symbols else {}
    if "cash" not in own:
        budgets = [each.cash for each in config.symbols.values() if each.cash]
        if (left := config.account.cash - sum(budgets)) <= 0:
            raise InputError(f"The other budgets leave nothing of account.cash for {symbol}. Set its cash.")
        # In whole hundredths where that leaves anything, since an exchange holds no endless fractions.
        share = left / (len(symbols) - len(budgets))
        own["cash"] = share if share < 1 else 100 * share // 1 / 100
    changes = {
        f"{'data' if key in ('file', 'onchain', 'history_start') else 'account'}.{key}": own[key]
        for key in own
    }
    return load_config(config.model_copy(update={"symbols": {}}), changes | {"data.symbol": symbol})


def _with_data(config: Config, data: Any) -> Part:
    if isinstance(data, str | os.PathLike):
        return load_config(config, {"data.file": os.fspath(data)}), None
    if data is None:
        return config, None
    import pandas as pd

    if not isinstance(data, pd.DataFrame):
        raise InputError(f"Candles come as a path or a DataFrame, not as a {type(data).__name__}.")
    return load_config(config, {"data.file": None}), data
