"""Starting a backtest from Python."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import date

import pandas as pd

from whybt.api.folders import run_place
from whybt.api.runs import Run
from whybt.engine.config import Config, ConfigSource, Overrides, differences, load_config
from whybt.engine.history import History, demo_history, load_history
from whybt.engine.plan import Plan
from whybt.engine.replay import replay
from whybt.engine.symbols import Data, split
from whybt.errors import InputError
from whybt.explainers.moment import Explainer
from whybt.ledger.location import RunLocation, Store
from whybt.market.demo import synthetic_market
from whybt.reports.progress import progress_bars
from whybt.signals.provider import Provider

_RANGE = ("data.start", "data.end")


def backtest(
    config: ConfigSource = None,
    *,
    data: Data = None,
    start: str | date | None = None,
    end: str | date | None = None,
    out: RunLocation | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
    provider: Provider | None = None,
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
        are downloaded and cached. For several symbols, a list of files or a dict by symbol.
    start, end
        The first and the last month or day to trade, both included.
    out
        The run's folder. Without one, a new folder under `runs`.
    overrides
        Settings such as `{"account.fee": 0.0006}`.
    overwrite
        Replace a run at `out`, once the new one has finished.
    provider
        A `Provider` object, in place of the config's [model].
    explainers
        Your own explainers by name, run on each trade beside the built-in ones.
    progress
        Show progress bars in a terminal or a notebook.
    """
    planned = plan_each(load_config(config, overrides, date_range(start, end)), data, provider, explainers)
    parts = [(plan, history_of(plan.config, frame, progress)) for plan, frame in planned]
    return Run(run_backtest(parts, out, overwrite, progress), trust_code=True, provider=provider)


def fetch(config: ConfigSource = None, *, overrides: Overrides = (), progress: bool = True) -> pd.DataFrame:
    """Download the config's candles into the cache, and return them, indexed by open time.

    Several symbols are indexed by symbol first.
    """
    histories = [_download(each, progress) for each, _ in split(load_config(config, overrides))]
    frames = {history.symbol: history.candles.to_frame() for history in histories}
    return frames.popitem()[1] if len(frames) == 1 else pd.concat(frames, names=["symbol"])


def date_range(start: str | date | None, end: str | date | None) -> dict[str, str | date]:
    return {key: value for key, value in zip(_RANGE, (start, end), strict=True) if value is not None}


def plan_each(
    config: Config, data: Data, provider: Provider | None, explainers: Mapping[str, Explainer] | None = None
) -> list[tuple[Plan, pd.DataFrame | None]]:
    """Each symbol's plan, with its candles if they came as a DataFrame. Symbols share no provider."""
    parts = split(config, data)
    return [
        (Plan.of(each, deepcopy(provider) if len(parts) > 1 else provider, explainers), frame)
        for each, frame in parts
    ]


def history_of(config: Config, frame: pd.DataFrame | None, progress: bool) -> History:
    given = frame is not None or config.data.file is not None
    return load_history(config.data, frame) if given else _download(config, progress)


def _download(config: Config, progress: bool) -> History:
    from whybt.engine.downloads import download_history

    with progress_bars(enabled=progress) as report:
        return download_history(config.data, report)


def demo_candles(seed: int = 0) -> pd.DataFrame:
    """The demo's synthetic 4 h candles, from 2001 to mid-2006. A run on them is labelled as synthetic."""
    frame = synthetic_market(seed).to_frame()
    frame.attrs["synthetic"] = True
    return frame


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
    if settings.symbols:
        raise InputError("The demo has its own market, so [symbols] cannot be set.")
    return Run(
        run_backtest([(Plan.of(settings), demo_history(seed))], out, overwrite, progress), trust_code=True
    )


def run_backtest(
    parts: Sequence[tuple[Plan, History]], out: RunLocation | None, overwrite: bool, progress: bool
) -> RunLocation:
    histories = [history for _, history in parts]
    with run_place(out, histories, overwrite) as place, progress_bars(enabled=progress) as report:
        replay(parts, Store.at(place), overwrite=overwrite, progress=report)
    return place
