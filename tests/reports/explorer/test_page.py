"""The report of a run of the default strategy, used with the mouse and the keyboard."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import whybt
from tests.browser import assert_shows_the_ledgers_trade, number
from tests.engine.audit.forgery import forged
from tests.markets import QUICK, as_frame, random_candles
from whybt.reports.terminal import moment

CANDLES = random_candles(seed=1, count=1500, gaps=4, reversal=0.2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    made = whybt.backtest(data=as_frame(CANDLES), overrides=QUICK, out=tmp_path_factory.mktemp("run"))
    assert set(made.months().filter_open) == {True, False}
    return made


@pytest.fixture(scope="module")
def report(run):
    return run.report()


def test_a_click_on_a_row_or_a_marker_shows_the_ledgers_figures(opened, run, report):
    tab = opened(report)
    tab.page.click("text=Trades")
    tab.page.click(".row[data-trade='4']")
    assert_shows_the_ledgers_trade(tab, run, 4)
    assert tab.page.url.endswith("#trade=4")
    tab.page.click(".marker[data-trade='7']")
    assert_shows_the_ledgers_trade(tab, run, 7)
    assert tab.rows(".row[aria-selected=true]")[0][0] == "7"
    tab.page.click("text=as JSON")
    assert json.loads(tab.page.locator("pre").text_content()) == run.explain(7).entry

    explained = run.explain(7).shap()
    for group, members in explained[explained.shap != 0].groupby("group"):
        tab.card("shap").get_by_role("button", name=group).click()
        expected = members.shap.to_dict() | {"Sum": members.shap.sum()}
        assert tab.steps("features") == pytest.approx(expected, abs=6e-4)
    tab.page.go_back()
    tab.shows(4)


def test_each_trade_has_its_own_link(opened, run, report):
    trades = run.trades()
    for trade_id in (51, int(trades.query("reason == 'filter_closed'").id.iloc[0]), len(trades)):
        tab = opened(report, f"trade={trade_id}")
        assert_shows_the_ledgers_trade(tab, run, trade_id)
        assert tab.page.locator(f".marker.selected[data-trade='{trade_id}']").is_visible()
        graph = run.graph(trades.decided_at[trade_id - 1])
        assert tab.page.locator(".arc").count() == (graph.target != "target").sum() > 0
    assert "no such trade" in tab.go("trade=99999").text(".panel")


def test_the_band_is_drawn_at_its_prices(opened, run, report):
    trade = next(each for each in run.trades().itertuples() if each.what_if["close_band"][1])
    tab = opened(report, f"trade={trade.id}")
    script = "all => all.map(each => [each.textContent, +each.getAttribute('y')])"
    ticks = tab.card("what-if").locator("text[text-anchor=end]").evaluate_all(script)
    line = np.polyfit([y for _, y in ticks], [number(text) for text, _ in ticks], 1)
    top = float(tab.card("what-if").locator("rect.band").get_attribute("y"))
    assert np.polyval(line, top) == pytest.approx(trade.what_if["close_band"][1])


def test_the_log_is_sorted_and_searched(opened, run, report):
    tab, trades = opened(report, "view=trades"), run.trades()
    for rising in (True, False):
        tab.page.click("#sort-price")
        expected = trades.sort_values("price", ascending=rising).id[:5].tolist()
        assert [int(row[0]) for row in tab.log()[:5]] == expected
    tab.page.fill("#search", "SELL filter")
    assert {int(row[0]) for row in tab.log()} == set(trades.query("reason == 'filter_closed'").id)
    tab.page.fill("#search", "nothing like this")
    assert "Nothing matches" in tab.text("#log")


def test_it_works_by_keyboard_alone(opened, run, report):
    tab, count = opened(report), len(run.trades())
    keyboard = tab.page.keyboard
    keyboard.press("2")
    tab.shows(1)
    keyboard.press("j")
    tab.shows(2)
    keyboard.press("/")
    keyboard.type("sell")
    keyboard.press("Enter")
    keyboard.press("j")
    tab.shows(4)
    keyboard.press("k")
    tab.shows(2).page.fill("#search", "")
    keyboard.press("Escape")
    for key, trade_id in (
        ("ArrowDown", 3),
        ("End", count),
        ("ArrowUp", count - 1),
        ("k", count - 2),
        ("Home", 1),
    ):
        keyboard.press(key)
        assert tab.shows(trade_id).page.locator("#selected-row").is_visible()
    tab.page.focus("#chart-prices")
    keyboard.press("0")
    assert "candles a bar" in tab.settle().text("[data-card=prices]")
    for _ in range(5):
        keyboard.press("+")
    assert "candles a bar" not in tab.settle().text("[data-card=prices]")


def test_the_chart_tells_its_prices_and_is_dragged_and_zoomed(opened, report):
    tab = opened(report, "trade=20")
    mouse, area = tab.page.mouse, tab.page.locator("#chart-prices").bounding_box()
    left, top = area["x"] + 300, area["y"] + 6

    def candle_under(x):
        mouse.move(x, top)
        title, *prices = tab.page.locator("#tip strong, #tip dd").all_text_contents()
        candle = as_frame(CANDLES).loc[pd.Timestamp(title.removeprefix("Candle of "))]
        assert list(map(number, prices)) == pytest.approx(candle.iloc[:4].tolist(), rel=1e-5)
        return candle.name

    first, span = candle_under(left), candle_under(left + 200) - candle_under(left)
    mouse.down()
    mouse.move(left + 200, top, steps=4)
    mouse.up()
    tab.shows(20)
    assert candle_under(left + 200) == first
    mouse.wheel(0, -150)
    tab.settle()
    assert candle_under(left + 200) - candle_under(left) < 0.7 * span


def test_blocked_signals_are_listed_with_their_reason(opened, run, report):
    tab, decisions = opened(report, "view=trades"), run.decisions()
    blocked = decisions.query("action == 'hold' and reason == 'filter_closed' and signal == 'up'")
    unfilled = run.summary()["unfilled_orders"]
    assert number(tab.text("#list-untraded")) == len(blocked) + unfilled
    openings = (decisions.filter_open & ~decisions.filter_open.shift(fill_value=False)).sum()
    assert tab.page.locator("rect.open").count() == openings
    tab.page.click("#list-untraded")
    at = blocked.decided_at.iloc[2].strftime("%Y-%m-%dT%H:%M:%SZ")
    assert (tab.log()[2][0], tab.log()[2][-1]) == (moment(at), "filter closed")
    tab.page.locator("#log .rows .row").nth(2).click()
    assert tab.shows(at).text(".why") in " ".join(str(run.explain(at=at)).split())
    assert "no edge" in tab.page.locator("[data-node=Open]").text_content()
    opened(report, tab.page.url.partition("#")[2]).shows(at)


def test_the_overview_has_both_accounts_as_the_summary_gives_them(opened, run, report):
    tab, printed = opened(report), [" ".join(line.split()) for line in str(run).splitlines()]
    assert tab.text("h1") in printed
    rows = tab.rows("[data-card=account] tbody tr, [data-card=trials] tbody tr")
    assert len(rows) == 17
    assert {" ".join(row) for row in rows} <= set(printed)
    assert "can flatter" in tab.text("[data-card=trials]")

    value = run.equity().account
    ends = value[1:].groupby((value.index[1:] - pd.Timedelta("1ms")).month).last()
    [year] = tab.rows(".months tbody tr")
    expected = [*(ends / ends.shift(fill_value=value.iloc[0]) - 1), run.summary()["account"]["return"]]
    assert [number(cell) / 100 for cell in year[1:] if cell] == pytest.approx(expected, abs=6e-4)
    assert number(tab.text("[data-tile=Turnover] strong")) == pytest.approx(
        run.trades().value.sum(), abs=0.01
    )


def test_the_view_through_time_agrees_with_the_study(opened, run, report):
    tab, study, months = opened(report, "view=time"), run.shap(), run.months()
    shares = {by: study.importance(by=by).share.to_dict() for by in ("group", "category")}
    assert tab.steps("shares") == pytest.approx(shares["group"] | shares["category"], abs=6e-4)
    assert tab.card("series").locator(".legend li").all_inner_texts() == list(study.series(by="group"))
    assert tab.page.locator("rect.filter").count() == months.filter_open.sum()
    tab.page.click("text=As a table")
    header, *rows = tab.rows("[data-card=weights] tr")
    for row, weights in zip(rows, months.weights, strict=True):
        shown = {name: number(cell) for name, cell in zip(header[1:], row[1:], strict=True) if cell}
        assert shown == pytest.approx({name: each for name, each in weights.items() if each}, rel=5e-3)

    tab.page.click("#chart-series", position={"x": 80, "y": 100})
    first = study.models.index[0]
    assert f"The model of {first:%Y-%m-%d}" in tab.settle().text("[data-card=beeswarm]")
    names = tab.card("beeswarm").locator("text.name").all_text_contents()
    assert names == study.beeswarm(first).feature.unique().tolist()


@pytest.mark.parametrize("width", [1280, 900])
def test_no_view_is_wider_than_the_window(opened, report, width):
    tab = opened(report)
    tab.page.set_viewport_size({"width": width, "height": 720})
    for view in ("overview", "trades", "time", "run"):
        assert tab.go(f"view={view}").page.locator("main").evaluate("main => main.scrollWidth") <= width


def test_the_command_writes_the_report_and_spares_other_files(cli, run, tmp_path):
    folder = run.ledger.store.path.parent
    assert "report.html" in cli("report", folder).out
    assert str(folder.parent) not in (folder / "report.html").read_text()
    (tmp_path / "mine.html").write_text("mine")
    for out, cause in (("mine.html", "--overwrite"), (run.ledger.store.path, ".html")):
        refused = cli("report", folder, "--out", out)
        assert refused.code == 2
        assert cause in refused.err
    assert (tmp_path / "mine.html").read_text() == "mine"
    assert "no run at" in cli("report", "absent").err


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE fills SET price = '1' WHERE id = 1",
        "UPDATE markets SET settings = '{'",
        "UPDATE explanations SET content = x'ff'",
        "DELETE FROM orders WHERE id = 2",
    ],
)
def test_a_changed_ledger_gets_no_report(cli, run, tmp_path, damage):
    with closing(sqlite3.connect(shutil.copy(run.ledger.store.path, tmp_path))) as database, database:
        for [trigger] in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        database.execute(damage)
    refused = cli("report", tmp_path)
    assert refused.code == 2
    assert "hash chain breaks" in refused.err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE models SET edges = '{' WHERE id = 2",
        "DELETE FROM orders WHERE id = 3",
        "UPDATE headers SET created_at = 'x'",
        "UPDATE markets SET settings = '[]'",
    ],
)
def test_a_damaged_ledger_with_a_rebuilt_chain_gets_no_report(cli, run, tmp_path, damage):
    with forged(run.ledger.store.path, tmp_path, rebuild=True) as database:
        database.execute(damage)
    refused = cli("report", tmp_path)
    assert refused.code == 2
    assert "was changed or damaged" in refused.err
    assert not (tmp_path / "report.html").exists()


def test_the_report_has_the_robustness_study_when_asked(cli, opened, run, report, tmp_path):
    assert not opened(report).page.locator("#view-robustness").count()
    options = run.ledger.store.path, "--out", "with.html", "--no-refit"
    assert "Add --robustness" in cli("report", *options).err
    assert cli("report", *options, "--robustness").code == 0
    tab = opened(tmp_path / "with.html")
    tab.page.keyboard.press("5")
    assert "Cannot tell. A test needs 12 months" in tab.settle().card("verdict").inner_text()
    shown = tab.rows("[data-card='other settings'] tbody tr")[0]
    assert number(shown[2]) == pytest.approx(run.robustness(refit=False).spread().monthly_return[0], abs=1e-4)
