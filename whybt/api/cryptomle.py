"""CryptoMLE's experiments and dashboard from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from markupsafe import Markup

from whybt.api.files import claim, claim_folder, save
from whybt.api.reproduced import Reproduced
from whybt.engine.config import Config, Overrides, load_config
from whybt.engine.plan import Plan
from whybt.engine.presets import PRESETS
from whybt.errors import InputError
from whybt.paths import user_path
from whybt.reports import cryptomle as page
from whybt.reports.dashboard import as_script, dashboard, packed
from whybt.reports.frames import records
from whybt.reports.importance import shap_sections
from whybt.reports.pages import Section, write_page
from whybt.reports.progress import progress_bars
from whybt.research.cryptomle.coins import Coin, find_coins
from whybt.research.cryptomle.experiment import Findings, experiment
from whybt.research.cryptomle.tables import tables
from whybt.research.importance.study import ShapStudy

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_TITLE = "CryptoMLE, reproduced"


class CryptoMleStudy(Reproduced):
    """Print it for the summary. `tables` has every figure in long form, and `results` the same as JSON values."""

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        names = (name for name in self.results if name not in ("report", "dashboard", "notes"))
        return {name: pd.DataFrame(self.results[name]) for name in names}

    @property
    def dashboard(self) -> Path:
        return Path(self.results["dashboard"])


def reproduce_cryptomle(
    data: Paths,
    *,
    onchain: Paths = (),
    out: str | os.PathLike[str] = "runs/cryptomle",
    overrides: Overrides = (),
    overwrite: bool = False,
    progress: bool = True,
) -> CryptoMleStudy:
    """Run the paper's procedure on each coin, on every core, and write its tables and its dashboard.

    Parameters
    ----------
    data
        Files of candles, folders or globs. Each file is one coin's series, and its name says which.
    onchain
        Coin Metrics files, named like btc.csv. Each is joined to the candles of its coin that overlap it most.
    overrides
        Changes to the ready config `cryptomle`.
    """
    config, folder = load_config(None, PRESETS["cryptomle"][1], overrides), user_path(out)
    Plan.of(config)
    if config.data.outside or config.symbols:
        raise InputError("Give candles with --data and Coin Metrics files with --onchain, not as settings.")
    path = claim_folder(folder, overwrite)
    coins, notes = find_coins(config, _listed(data), _listed(onchain))
    if not coins:
        raise InputError("Give one file of candles or more.")
    notes += [f"{coin.name} joins {coin.metrics} to {coin.history.source}." for coin in coins if coin.metrics]
    results, menu = [], []
    with progress_bars(enabled=progress) as report:
        report("Coins", 0, len(coins))
        workers = Parallel(min(len(coins), cpu_count()), return_as="generator")
        for findings, shown in workers(delayed(_one_coin)(config, coin) for coin in coins):
            results.append(findings)
            menu.append({"name": shown["name"], "script": f"dashboard/{len(results)}.js"})
            save(folder / menu[-1]["script"], as_script(shown), overwrite=True)
            report("Coins", len(results), len(coins))
    frames = tables(coins, results)
    link = Section(
        "Dashboard",
        [Markup('<p><a href="dashboard.html">The SHAP series and beeswarms of each coin</a></p>')],
    )
    drawn = [Section("SHAP through time", [dashboard(menu)])]
    board = write_page(folder / "dashboard.html", _TITLE, drawn)
    summary = page.summary(frames, notes)
    write_page(path, _TITLE, [*summary, link, *page.details(frames)])
    about = {"report": str(path), "dashboard": str(board), "notes": notes}
    return CryptoMleStudy(about | {name: records(frame) for name, frame in frames.items()}, summary, path)


def write_dashboard(study: ShapStudy, out: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a run's dashboard as one offline page, with its tables as CSV files that are named after it."""
    claim(path := user_path(out), overwrite)
    return write_page(path, f"SHAP values of {study.name}", shap_sections(study, path.stem))


def _one_coin(config: Config, coin: Coin) -> tuple[Findings, dict[str, str]]:
    findings, study = experiment(config, coin)
    return findings, packed(study, study.outputs[1:])


def _listed(paths: Paths) -> list[str]:
    return [os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
