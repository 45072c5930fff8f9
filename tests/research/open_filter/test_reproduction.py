"""The command and its page."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import whybt
from tests.browser import Tab
from tests.markets import as_frame, random_candles
from whybt import plugins
from whybt.api import open_filter
from whybt.research.open_filter.study import Study
from whybt.signals.neural import fitting

CHROMIUM = shutil.which("chromium")
HOSTILE = "<img src=x onerror=alert(1)>.csv"


@pytest.fixture(scope="module")
def btc_study(btc_file, tmp_path_factory):
    return whybt.reproduce_open_filter(btc_file, out=tmp_path_factory.mktemp("study"), lstm=False)


@pytest.fixture(scope="module")
def walk_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / HOSTILE
    as_frame(random_candles(seed=3, count=4500, gaps=5)).to_csv(path)
    return path


@pytest.fixture
def quick(cli, walk_file):
    return lambda *more: cli(
        "reproduce", "open-filter", "--data", walk_file, "--quick", "--out", "out", *more
    )


def test_the_papers_window_matches_the_independent_run(btc_study, shared):
    reference = pd.read_csv(shared / "reference/btc_4h_monthly.csv")
    months = btc_study.tables["months"].query("window == 15")
    assert list(months.month) == list(reference.month)
    for column in ("alpha", "return", "round_trips", "accuracy", "buy_and_hold"):
        assert list(months[column]) == pytest.approx(list(reference[column]), abs=1e-7)
    explored, edges = reference[:48], btc_study.tables["edges"].query("window == 15").set_index("edge")
    for edge in ("Open", "Close", "RSI_7", "OBV"):
        active, row = explored[explored[edge] != 0], edges.loc[edge]
        assert (row.positive, row.negative) == ((active[edge] > 0).sum(), (active[edge] < 0).sum())
        assert [row.mean_return, row.mean_return_all_months, row.buy_and_hold, row.win_rate] == pytest.approx(
            [
                active["return"].mean(),
                active["return"].sum() / 48,
                active.buy_and_hold.mean(),
                (active["return"] > 0).mean(),
            ]
        )
    assert btc_study.results["fits"] == 7 * 60 * 51


def test_the_choice_follows_from_the_tables_and_stands_beside_the_papers(btc_study):
    tables, choice = btc_study.tables, btc_study.results["choice"]
    windows = tables["windows"].set_index("window")["fee_0.1"]
    edges = tables["edges"][tables["edges"].window == windows.idxmax()].set_index("edge")
    qualifying = edges[(edges.months >= 12) & (edges.mean_return > windows.max())]
    assert (choice["window"], choice["edge"]) == (windows.idxmax(), qualifying.win_rate.idxmax())
    testing = tables["testing"].set_index("strategy")
    papers, ours = testing.loc["15 months, Open filter"], testing.loc["18 months, MACD_Signal filter"]
    assert (papers.months, papers.paper_months, papers.paper_mean_return) == (8, 4, 0.1035)
    assert ours.filter(like="paper_").isna().all()
    for words in ("8 of 12 months and earned -0.59%", "-0.39% over all", "+3.45% over all", "does not reach"):
        assert words in repr(btc_study)


def test_a_mean_over_active_months_never_stands_alone(btc_study):
    tables = [block for section in btc_study.sections for block in section.blocks if hasattr(block, "cells")]
    means = [set(table.columns) for table in tables if "mean_return" in table.columns]
    assert len(means) > 5
    assert all(columns >= {"months", "mean_return_all_months", "buy_and_hold"} for columns in means)


@pytest.mark.skipif(not CHROMIUM, reason="needs the chromium browser")
def test_the_page_draws_the_graphs_that_a_backtest_stores(btc_study, btc_run):
    with sync_playwright() as playwright:
        tab = Tab(playwright.chromium.launch(executable_path=CHROMIUM), btc_study.report.as_uri())
        tab.page.goto(tab.url)
        assert tab.page.locator(".figure .main-svg").count() >= 4
        months = tab.page.locator("figure").evaluate_all("all => all.map(each => each.dataset.month)")
        drawing = tab.page.locator("figure[data-month='2025-03']").first
        script = "all => all.map(each => [each.parentNode.dataset.node, each.textContent, each.classList[1]])"
        drawn, arcs = drawing.locator(".edge").evaluate_all(script), drawing.locator(".arcs path").count()
        assert not tab.faults
    stored = btc_run.graph("2025-03")
    into = stored[stored.target == "target"].set_index("source").weight
    assert {name: float(text) for name, text, _ in drawn} == pytest.approx(into.to_dict(), abs=5e-4)
    assert [tone == "up" for *_, tone in drawn] == list(into > 0)
    assert arcs == len(stored) - len(into)
    trials = btc_run.months().set_index("month")["return"]
    assert months[:4] == list(trials[:48].nlargest(4).index)
    assert months[8:20] == list(trials.index[48:])
    ours = btc_study.tables["graphs"].query("window == 15 and month == '2025-03'")
    assert sorted(zip(ours.source, ours.target, ours.weight, strict=True)) == sorted(
        map(tuple, stored.values)
    )


@pytest.mark.parametrize(("coin", "papers"), [("BTC", True), ("ETH", False)])
def test_the_papers_figures_go_by_the_prices_and_not_by_a_name(coin, papers, shared, tmp_path, monkeypatch):
    monkeypatch.setattr(open_filter, "FULL", replace(open_filter.FULL, windows=(15,)))
    unnamed = pd.read_csv(shared / f"data/candles_4h/{coin}USDT_4h.csv")
    settings = ["model.alpha_min=0.1", "model.features=Open,RSI_7"]
    found = whybt.reproduce_open_filter(unnamed, out=tmp_path, lstm=False, overrides=settings)
    assert (found.results["symbol"], found.results["tested"]) == ("ASSET/CASH", ["2024-10", "2025-09"])
    page = found.report.read_text().partition("<body>")[2]
    assert ["10.35%" in page, ">Paper<" in page, "paper_" in json.dumps(found.results)] == [papers] * 3
    assert ("The paper's figures are left out" in repr(found)) != papers


def test_synthetic_data_is_labelled_everywhere(tmp_path):
    found = whybt.reproduce_open_filter(whybt.demo_candles(), out=tmp_path, quick=True, lstm=False)
    assert repr(found).startswith("SYNTHETIC DATA")
    assert "SYNTHETIC DATA" in found.report.read_text()
    files = list(tmp_path.glob("*.csv"))
    assert {path.stem for path in files} == set(found.tables) - {""}
    assert all(pd.read_csv(path)[["synthetic", "quick"]].all(axis=None) for path in files)


def test_among_stationary_features_the_papers_filter_is_on_the_counterpart_of_open(tmp_path):
    found = whybt.reproduce_open_filter(
        whybt.demo_candles(), out=tmp_path, quick=True, lstm=False, overrides=["model.features=stationary"]
    )
    tested = found.tables["months"].query("window == 15 and period == 'tested'")
    papers = found.tables["testing"].set_index("strategy").loc["15 months, Open_rel filter"]
    assert papers.months == (tested.edge_Open_rel != 0).sum() > 0


def test_the_linear_page_comes_first_and_the_same_command_resumes(quick, tmp_path, monkeypatch):
    trained, train, page = [], fitting._trained, tmp_path / "out/report.html"

    def stopped_once(*given):
        trained.append(given)
        if len(trained) == 3:
            raise KeyboardInterrupt
        return train(*given)

    monkeypatch.setattr(fitting, "_trained", stopped_once)
    assert quick().code == 130
    assert "The LSTM is still training" in page.read_text()
    assert "already exists" in quick("--set", "model.trials=6").err
    code, out, _ = quick("--json")
    results = json.loads(out)
    assert (code, results["lstm"]) == (0, "done")
    assert results == json.loads(page.with_name("results.json").read_text())
    assert len(trained) == len(results["lstm_months"]) + 1
    assert "still training" not in page.read_text()
    assert HOSTILE not in page.read_text()
    lookbacks = pd.read_csv(page.with_name("lstm_lookbacks.csv")).set_index("lookback")
    assert results["choice"]["lookback"] == lookbacks.mean_return.idxmax()
    assert "already exists" in quick().err

    monkeypatch.setattr(plugins, "find_spec", lambda name: name != "torch")
    code, out, _ = quick("--overwrite")
    assert code == 0
    assert out.startswith("QUICK MODE")
    assert 'needs torch. In whybt\'s folder, run: pip install ".[torch]"' in out
    assert not list(page.parent.glob("lstm*"))


@pytest.mark.parametrize("name", ["features.csv", "results.json"])
def test_a_users_file_in_the_folder_is_not_replaced_unasked(name, quick, tmp_path):
    (own := tmp_path / "out" / name).parent.mkdir()
    own.write_text("mine")
    code, _, err = quick("--no-lstm")
    assert (code, f"{name} already exists" in err, own.read_text()) == (2, True, "mine")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "account.fee=0"], "The study sets account.fee"),
        (["--set", "data.start=2022-01"], "The study sets data.start"),
        (["--set", "model.provider=xgboost"], "The study sets model.provider"),
        (["--set", "model.solver=causalnex"], "Set filter.edge_threshold"),
        (["--end", "2021-06"], "Too little history"),
        (["--data", "none.csv"], "none.csv"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, quick, tmp_path, monkeypatch):
    monkeypatch.delattr(Study, "linear")
    code, _, err = quick(*arguments)
    assert (code, message in err) == (2, True), err
    assert not (tmp_path / "out").exists()
