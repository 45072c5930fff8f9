"""The two forecasting papers' experiments from Python."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from whybt.api.files import claim_folder, save
from whybt.api.reproduced import Reproduced
from whybt.engine.history import Progress
from whybt.jsontext import compact_json
from whybt.paths import user_path
from whybt.plugins import require
from whybt.reports.forecasting import cnn_lstm as cnn_lstm_page
from whybt.reports.forecasting import counterfactuals as counterfactuals_page
from whybt.reports.pages import Section, write_page
from whybt.reports.progress import progress_bars

PathLike = str | os.PathLike[str]


def reproduce_cnn_lstm(
    data: PathLike,
    *,
    out: PathLike = "runs/cnn-lstm",
    quick: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Reproduced:
    """Run the CNN-LSTM paper's experiments on a file of daily candles, or a folder with coin_Bitcoin.csv.

    Each finished network is cached, so the same call resumes. `quick` takes seconds, and proves nothing.
    """
    require("torch", "torch")
    from whybt.research.forecasting import cnn_lstm
    from whybt.research.forecasting.windows import daily_candles

    papers_own = user_path(data) / "coin_Bitcoin.csv"
    candles = daily_candles(papers_own if papers_own.is_file() else data)
    study = partial(cnn_lstm.study, candles, cnn_lstm.QUICK if quick else cnn_lstm.FULL)
    return _written("CNN-LSTM with a VAE", study, cnn_lstm_page.sections, out, overwrite, progress)


def reproduce_counterfactuals(
    data: PathLike,
    *,
    out: PathLike = "runs/counterfactuals",
    quick: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Reproduced:
    """Run CryptoForecastCF's experiments on a folder with a file for each coin, such as BTC_USDT-1d.csv.

    Each finished network and batch is cached, so the same call resumes. `quick` proves nothing.
    """
    require("torch", "torch")
    from whybt.research.forecasting import coins, counterfactuals

    size = counterfactuals.QUICK if quick else counterfactuals.FULL
    study = partial(counterfactuals.study, coins.read_coins(user_path(data)), size)
    return _written("CryptoForecastCF", study, counterfactuals_page.sections, out, overwrite, progress)


def _written(
    paper: str,
    study: Callable[[Progress], dict[str, Any]],
    sections_of: Callable[[dict[str, Any]], list[Section]],
    out: PathLike,
    overwrite: bool,
    progress: bool,
) -> Reproduced:
    report = claim_folder(user_path(out), overwrite)
    with progress_bars(enabled=progress) as shown:
        results = study(shown)
    save(report.with_name("results.json"), compact_json(results).encode(), overwrite=True)
    sections = sections_of(results)
    return Reproduced(results, sections, write_page(report, f"{paper}, reproduced", sections))
