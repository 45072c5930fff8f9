"""Starting a backtest from Python."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from whybt.api.runs import Run
from whybt.engine.config import Config, ConfigSource, load_config
from whybt.engine.history import History, demo_history, load_history
from whybt.engine.replay import replay
from whybt.explainers.moment import Explainer
from whybt.ledger.location import RunLocation, ledger_path
from whybt.ledger.writer import refuse_existing
from whybt.reports.progress import progress_bars

Overrides = Iterable[str] | Mapping[str, Any]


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
        A file of candles or a DataFrame. It replaces the config's `data.file`.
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
    frame, file = (data, None) if isinstance(data, pd.DataFrame) else (None, data and os.fspath(data))
    arguments = {"data.file": file, "data.start": start, "data.end": end}
    given = {key: value for key, value in arguments.items() if value is not None}
    settings = load_config(load_config(config, overrides), given)
    return _run(settings, load_history(settings.data, frame), out, overwrite, explainers, progress)


def demo(
    *,
    seed: int = 0,
    out: RunLocation | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
    progress: bool = True,
) -> Run:
    """The Open-filter backtest on a seeded, synthetic market. Options are those of `backtest`."""
    return _run(load_config(None, overrides), demo_history(seed), out, overwrite, None, progress)


def _run(
    config: Config,
    history: History,
    out: RunLocation | None,
    overwrite: bool,
    explainers: Mapping[str, Explainer] | None,
    progress: bool,
) -> Run:
    out = _new_folder(history) if out is None else out
    path = ledger_path(out)
    if not overwrite:
        refuse_existing(path)
    with progress_bars(enabled=progress) as report:
        replay(config, history, path, overwrite=overwrite, explainers=explainers, progress=report)
    return Run(out)


def _new_folder(history: History) -> Path:
    name = "demo" if history.synthetic else history.symbol.split("/")[0].lower()
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
