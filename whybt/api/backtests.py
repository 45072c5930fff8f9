"""Starting a backtest from Python."""

import os
from collections.abc import Mapping
from datetime import date
from itertools import count
from pathlib import Path

import pandas as pd

from whybt.api.runs import Run
from whybt.engine.config import Config, ConfigSource, Overrides, differences, load_config
from whybt.engine.history import History, demo_history, load_history
from whybt.engine.replay import replay
from whybt.errors import InputError
from whybt.explainers.moment import Explainer
from whybt.ledger.location import RunLocation, Store
from whybt.ledger.writer import refuse_existing
from whybt.reports.progress import progress_bars

_RANGE = ("data.start", "data.end")


def backtest(
    config: ConfigSource = None,
    *,
    data: str | os.PathLike[str] | pd.DataFrame | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    out: RunLocation | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
    explainers: Mapping[str, Explainer] | None = None,
    progress: bool = True,
) -> Run:
    """Replay a strategy on candles, explain every trade, and store it all in a ledger.

    Parameters
    ----------
    config
        A TOML file or a `Config`. Without one, the Open-filter strategy.
    data
        A file of candles or a DataFrame. It replaces the config's `data.file`. With neither, candles
        are downloaded and cached.
    start, end
        The first and the last month or day to trade, both included.
    out
        The run's folder. Without one, a new folder under `runs`.
    overrides
        Settings such as `{"account.fee": 0.0006}`.
    overwrite
        Replace a run at `out`, once the new one has finished.
    explainers
        Your own explainers by name, run on each trade beside the built-in ones.
    progress
        Show progress bars in a terminal or a notebook.
    """
    settings = configure(config, overrides, data, start, end)
    if isinstance(data, pd.DataFrame) or settings.data.file is not None:
        history = load_history(settings.data, data if isinstance(data, pd.DataFrame) else None)
    else:
        history = _download(settings, progress)
    return _run(settings, history, out, overwrite, explainers, progress)


def fetch(config: ConfigSource = None, *, overrides: Overrides = (), progress: bool = True) -> pd.DataFrame:
    """Download the config's candles into the cache, and return them, indexed by open time."""
    return _download(load_config(config, overrides), progress).candles.to_frame()


def configure(
    config: ConfigSource,
    overrides: Overrides,
    data: str | os.PathLike[str] | pd.DataFrame | None,
    start: str | date | None,
    end: str | date | None,
) -> Config:
    if not isinstance(data, str | os.PathLike | pd.DataFrame | None):
        raise InputError(f"Candles come as a path or a DataFrame, not as a {type(data).__name__}.")
    file = None if data is None or isinstance(data, pd.DataFrame) else os.fspath(data)
    arguments = {"data.file": file, "data.start": start, "data.end": end}
    return load_config(
        config, overrides, {key: value for key, value in arguments.items() if value is not None}
    )


def _download(config: Config, progress: bool) -> History:
    from whybt.engine.downloads import download_history

    with progress_bars(enabled=progress) as report:
        return download_history(config.data, report)


def demo(
    *,
    seed: int = 0,
    out: RunLocation | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """The Open-filter backtest on a seeded, synthetic market. Options are those of `backtest`."""
    settings = load_config(None, overrides)
    if fixed := [
        key for key in differences(settings, Config()) if key.startswith("data.") and key not in _RANGE
    ]:
        raise InputError(f"The demo has its own market, so {fixed[0]} cannot be set.")
    return _run(settings, demo_history(seed), out, overwrite, None, progress)


def _run(
    config: Config,
    history: History,
    out: RunLocation | None,
    overwrite: bool,
    explainers: Mapping[str, Explainer] | None,
    progress: bool,
) -> Run:
    out = _new_folder(history) if out is None else out
    store = Store.at(out)
    if not overwrite:
        refuse_existing(store)
    with progress_bars(enabled=progress) as report:
        replay(config, history, store, overwrite=overwrite, explainers=explainers, progress=report)
    return Run(out)


def _new_folder(history: History) -> Path:
    name = "demo" if history.synthetic else history.symbol.split("/")[0].lower()
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
