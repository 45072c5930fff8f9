"""Where runs and files go, and what is never replaced unasked."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import whybt
from whybt.api.files import claim_folder
from whybt.api.folders import run_place

HISTORIES = [SimpleNamespace(symbol="ABC/USDT", synthetic=False)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_backtests_side_by_side_get_a_folder_each():
    with run_place(None, HISTORIES, False) as first, run_place(None, HISTORIES, False) as second:
        assert (first, second) == (Path("runs/abc"), Path("runs/abc-2"))


def test_an_interrupted_backtest_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), run_place(None, HISTORIES, False):
        raise KeyboardInterrupt
    assert not Path("runs").exists()
    assert tmp_path.exists()


@pytest.mark.parametrize("out", ["runs", "runs/below", None])
def test_a_file_in_the_way_is_found_before_the_work(out):
    Path("runs").write_text("mine")
    with pytest.raises(whybt.InputError, match="runs is not a folder"):
        run_place(out, HISTORIES, True).__enter__()


def test_a_replaced_run_takes_its_report_with_it_and_nothing_else():
    Path("run").mkdir()
    for name in ("ledger.sqlite", "report.html", "notes.txt"):
        Path("run", name).touch()
    with pytest.raises(KeyboardInterrupt), run_place("run", HISTORIES, True):
        raise KeyboardInterrupt
    assert Path("run/report.html").exists()
    with run_place("run", HISTORIES, True):
        pass
    assert {path.name for path in Path("run").iterdir()} == {"ledger.sqlite", "notes.txt"}


@pytest.mark.parametrize("name", ["errors.csv", "results.json", "dashboard.html"])
def test_a_reproduction_replaces_no_file_unasked(name):
    Path(name).write_text("mine")
    with pytest.raises(whybt.InputError, match=f"{name} already exists"):
        claim_folder(Path(), False)
    assert claim_folder(Path(), True) == Path("report.html")


def test_a_dashboards_tables_are_named_after_it(small_run):
    whybt.write_dashboard(small_run.shap(), "mine.html")
    assert (
        {"mine_importance.csv"}
        <= {path.name for path in Path().glob("*.csv")}
        <= {"mine_importance.csv", "mine_drift.csv"}
    )
