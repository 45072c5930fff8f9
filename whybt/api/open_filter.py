"""The Open-filter paper's study from Python."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from whybt.api.backtests import date_range
from whybt.api.files import claim_folder, save
from whybt.api.forecasting import PathLike
from whybt.api.reproduced import Reproduced
from whybt.engine.config import Config, Overrides, differences, load_config
from whybt.engine.history import load_history
from whybt.engine.symbols import OneSeries, split
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.paths import user_path
from whybt.plugins import MissingExtraError, require
from whybt.reports import terminal
from whybt.reports.open_filter import sections, summary
from whybt.reports.pages import write_page
from whybt.reports.progress import progress_bars
from whybt.research.open_filter.results import Findings
from whybt.research.open_filter.study import FULL, QUICK, Lstm, Study
from whybt.signals.remembered import digest

_FREE = ("data.", "model.", "filter.edge_threshold", "plugins.folder")
_FIXED = ("data.start", "model.provider")


class OpenFilterStudy(Reproduced):
    """Print it for the summary. `tables` has every table, and `results` every figure as JSON values."""

    def __repr__(self) -> str:
        return f"{summary.text(self.results)}\n\nEvery table and graph is in {self.report}."


def reproduce_open_filter(
    data: OneSeries,
    *,
    out: PathLike = "runs/open-filter",
    end: str | None = None,
    overrides: Overrides = (),
    lstm: bool = True,
    quick: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> OpenFilterStudy:
    """Run the Open-filter paper's study, and write a page of its tables and figures.

    Parameters
    ----------
    data
        A file of candles or a DataFrame. The paper's figures are shown only beside those of its own data,
        Binance's BTC/USDT 4 h candles from 2018 to 2025-09.
    out
        The folder for report.html, results.json and the CSV files.
    end
        The last of the 12 test months. Without one, the paper's if the data has all of the paper's months,
        or else the last whole month.
    overrides
        Settings under [data] and [model], and filter.edge_threshold. The study sets the others.
    lstm
        Train the benchmark, which takes minutes. The page is written before that, and again after it.
        Each network and each CausalNex fit is cached, so the same call resumes.
    quick
        A few months and tiny networks. It takes seconds, and proves nothing.
    """
    size = QUICK if quick else FULL
    config = load_config(None, overrides, date_range(None, end))
    changes = {key: value for key, (value, _) in differences(config, Config()).items()}
    _refuse_fixed(changes)
    parts = split(load_config(config, size.linear, changes), data)
    config, frame = parts[0]
    if len(parts) > 1 or (frame is None and not config.data.file):
        raise InputError("The study takes the candles of one symbol. Give one file or one DataFrame.")
    history = load_history(config.data, frame)
    study, report = Study(config, history, size), user_path(out) / "report.html"
    job = digest([history.symbol, asdict(study.calendar), changes, quick, *history.candles.arrays])
    claim_folder(report.parent, overwrite or _unfinished(report) == job)

    def written(findings: Findings, trained: Lstm | None, state: str) -> OpenFilterStudy:
        about = {"job": job, "quick": quick, "changes": changes, "lstm": state}
        content = compact_json(about | findings.results(trained))
        results = json.loads(content)
        shown = sections.sections(results)
        stamp = {key: True for key in ("synthetic", "quick") if results[key]}
        write_page(report, f"The Open-filter study on {history.symbol}", shown, stamp=stamp)
        if not trained:
            for name in sections.LSTM_TABLES:
                report.with_name(f"{name}.csv").unlink(missing_ok=True)
        save(report.with_name("results.json"), content.encode(), overwrite=True)
        return OpenFilterStudy(results, shown, report)

    with progress_bars(enabled=progress) as bars:
        findings = Findings(study, study.linear(bars))
    state = _lstm_state(lstm)
    found = written(findings, None, state)
    if state != "training":
        return found
    if progress:
        terminal.say(
            f"All but the LSTM is in {report}. If you stop now, the same command resumes.", error=True
        )
    with progress_bars(enabled=progress) as bars:
        return written(findings, study.lstm(bars), "done")


def _refuse_fixed(changes: Mapping[str, Any]) -> None:
    # The provider first, as it changes the rest of its section.
    for key in sorted(changes, key=lambda key: key not in _FIXED):
        if key in _FIXED or not key.startswith(_FREE):
            raise InputError(
                f"The study sets {key} as the paper does. You can set filter.edge_threshold and the other "
                "settings of [model] and [data]. whybt sweep varies any setting."
            )


def _lstm_state(wanted: bool) -> str:
    if not wanted:
        return "skipped"
    try:
        require("torch", "torch")
    except MissingExtraError:
        return "needs_torch"
    return "training"


def _unfinished(report: Path) -> object:
    """The job whose LSTM was stopped there. That job may replace the page."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        results = json.loads(report.with_name("results.json").read_bytes())
        return results["job"] if results["lstm"] == "training" else None
    return None
