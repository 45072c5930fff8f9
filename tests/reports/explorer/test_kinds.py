"""Every kind of run has a report."""

import csv
import sys
from pathlib import Path

import backtrader as bt
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import whybt
from tests import forecasters
from tests.browser import assert_shows_the_ledgers_trade, number
from tests.markets import QUICK, as_frame, random_candles
from whybt.ledger.records import Order
from whybt.reports.explorer import document

MARKET = as_frame(random_candles(seed=1, count=1130, gaps=2, reversal=0.2))
ACTIVE = (*QUICK, "filter.edges=[]", "model.alpha_max=0.0001")
WEEK = {"data": MARKET, "start": "2021-06-27", "end": "2021-07-03"}
HOSTILE = "=1+1<img src=x onerror=alert(1)>"


def vote():
    members = (
        (LogisticRegression(), ["RSI_7", "Stoch_RSI"]),
        (Ridge(), ["Open", "Close"]),
        (Ridge(), ["RSI_14"]),
    )
    return whybt.Combined([whybt.SklearnProvider(*each) for each in members], method="vote")


SHORT = ("walk_forward.train=2 months", "filter.edges=[]")
STOPS = ("rule.entry=0.55", "rule.exit=0.3", "sizing.target_volatility=0.2", "stops.stop_loss=0.004")
KINDS = {
    "no filter": lambda: {"overrides": ACTIVE},
    "buy and hold": lambda: {"overrides": ["model.provider=buy_and_hold", "filter.edges=[]"]},
    "stops and sizing": lambda: {"overrides": [*ACTIVE, *STOPS]},
    "vote": lambda: {"overrides": SHORT, "provider": vote()},
    "xgboost": lambda: {
        "overrides": [
            *SHORT,
            "model.provider=xgboost",
            "model.tune_on=2 months",
            "model.features=open_filter",
        ]
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_backtest_of_any_provider(kind, opened, tmp_path):
    whybt.backtest(out=tmp_path, **WEEK, **KINDS[kind]())
    run = whybt.Run(tmp_path)
    tab = opened(run.report())
    texts, trades = tab.visit_everything(), run.trades()
    assert ("left out" in texts["time"]) == (kind == "buy and hold")
    assert ("stop_loss" in set(trades.reason)) == (kind == "stops and sizing")
    tab.page.click("#view-trades")
    tab.settle().page.click("#list-untraded")
    blocked = run.decisions().query("reason == 'stopped_out'")
    assert len(blocked) or kind != "stops and sizing"
    assert [row[-1] for row in tab.log()].count("stopped out") == len(blocked)
    for trade in trades.drop_duplicates("reason").itertuples():
        assert_shows_the_ledgers_trade(tab.go(f"trade={trade.id}"), run, trade.id)
        if trade.reason == "stop_loss":
            assert number(tab.page.locator("text.stop").text_content()) == pytest.approx(
                trade.level, rel=1e-5
            )
        assert ("Members:" in tab.text(".story")) == (kind == "vote")


def test_a_run_with_no_trades(opened, tmp_path):
    texts = opened(
        whybt.backtest(out=tmp_path, **WEEK, overrides=[*ACTIVE, "rule.entry=0.9999"]).report()
    ).visit_everything()
    assert "This run made no trades." in texts["trades"]
    assert "made 0.0%" in texts["overview"]


def test_a_forecasters_counterfactual_is_drawn(opened, tmp_path):
    run = forecasters.backtest(tmp_path, forecasters.small("nbeats", horizon=3), end="2021-05-31")
    tab = opened(run.report())
    tab.visit_everything()
    assert_shows_the_ledgers_trade(tab.go("trade=1"), run, 1)
    tab.page.click("#series-close")
    found, card = run.explain(1).entry["what_if"]["counterfactual"], tab.settle().card("counterfactual")
    rows = tab.rows("[data-card=counterfactual] tbody tr")
    prices, heights = [], []
    for side, row in zip(("actual", "changed"), rows, strict=True):
        assert number(row[2]) == pytest.approx(found[side]["forecast"][-1], rel=1e-5)
        prices += [*found[side]["close"], found[side]["close"][-1], *found[side]["forecast"]]
        path = "".join(
            card.locator(f"path.{part}.{side}").get_attribute("d") for part in ("history", "forecast")
        )
        heights += [float(point.split()[1]) for point in path.replace("L", "M").split("M")[1:]]
    assert np.corrcoef(prices, heights)[0, 1] < -0.9999
    assert card.locator("rect.target").count() == 1


def test_several_symbols_are_shown_together_and_one_by_one(opened, tmp_path):
    other = as_frame(random_candles(seed=2, count=1130, price=0.00002, reversal=0.2))
    run = whybt.backtest(
        out=tmp_path, overrides=ACTIVE, **WEEK | {"data": {"ONE/USDT": MARKET, "TWO/USDT": other}}
    )
    tab = opened(run.report())
    assert number(tab.text("[data-tile=Return] strong")) == pytest.approx(
        run.summary()["account"]["return"], abs=6e-5
    )
    tab.page.select_option("#symbol", label="TWO/USDT")
    second = run.of("TWO/USDT")
    assert tab.settle().text("h1") in str(second)
    assert "TWO/USDT" in tab.visit_everything()["trades"]
    for each in (run.of("ONE/USDT"), second):
        trade_id = int(each.trades().id.iloc[-1])
        assert_shows_the_ledgers_trade(tab.go(f"trade={trade_id}"), run, trade_id)
    assert "ONE/USDT" not in opened(second.report(tmp_path / "two.html")).text()


class Brackets(bt.Strategy):
    def __init__(self):
        self.signal = whybt.Signal(self.data, overrides=ACTIVE)

    def next(self):
        close = self.data.close[0]
        if not self.position and not self.broker.get_orders_open() and (self.signal[0] > 0 or len(self) == 5):
            self.buy_bracket(size=10, price=close, stopprice=0.97 * close, limitprice=1.03 * close)
            if len(self) == 5:
                self.buy(size=10**6)


def test_a_users_own_cerebro_with_brackets_and_partial_fills(opened, tmp_path):
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(bt.feeds.PandasData(dataname=MARKET))
    cerebro.broker.setcommission(commission=0.001)
    cerebro.broker.set_filler(bt.broker.fillers.FixedSize(size=6))
    cerebro.addstrategy(Brackets)
    cerebro.addanalyzer(whybt.Recorder, out=tmp_path)
    run = cerebro.run()[0].analyzers.recorder.run
    tab, trades = opened(run.report()), run.trades()
    assert "not your strategy's rules" in tab.visit_everything()["overview"]
    tab.go("view=trades").page.click("#list-untraded")
    assert tab.log()[0][-1] == "order not filled: rejected"
    assert trades.model.iloc[0] is None
    assert trades.order_id.duplicated().any()
    exits = trades[trades.model.notna() & trades.parent_order_id.notna()]
    for trade in (trades.iloc[0], exits.iloc[0]):
        assert_shows_the_ledgers_trade(tab.go(f"trade={trade.id}"), run, int(trade.id))
        orders = run.ledger.read(Order, decided_at=trade.decided_at.value // 10**6)
        assert tab.page.locator(".order").count() == len(orders) >= 3
        assert tab.page.locator(".order tbody tr").count() == (trades.decided_at == trade.decided_at).sum()


def test_a_runs_code_is_imported_only_on_request(opened, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    example = Path(__file__).parents[3] / "examples/own_plugin"
    for suffix in (".py", ".toml"):
        Path(f"own_plugin{suffix}").write_text(example.with_suffix(suffix).read_text())
    whybt.backtest("own_plugin.toml", data=whybt.demo_candles(), start="2006-06", out="run")
    del sys.modules["own_plugin"]

    assert cli("report", "run").code == 0
    assert "own_plugin" not in sys.modules
    tab = opened(Path("run/report.html"))
    texts = tab.visit_everything()
    assert all(words in texts["time"] for words in ("left out", "--trust-code", "traded decisions only"))
    assert all("SYNTHETIC DATA" in text for text in texts.values())
    assert_shows_the_ledgers_trade(tab.go("trade=2"), whybt.Run("run"), 2)
    assert "volume_rank" in tab.text(".story")

    assert cli("report", "run", "--trust-code").code == 0
    assert sys.modules.pop("own_plugin")
    assert "Beeswarm" in opened(Path("run/report.html"), "view=time").text()


def test_a_file_says_which_graphs_it_lacks(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "MOST_GRAPHS", 1)
    run = whybt.backtest(out=tmp_path, **WEEK, overrides=ACTIVE)
    tab = opened(run.report(), "trade=1")
    assert "left out" not in tab.text("[data-card=graph]")
    assert "left out" in tab.go(f"trade={len(run.trades())}").text("[data-card=graph]")
    assert tab.page.locator(".node .edge").count()


def test_names_stay_text_in_the_page_the_terminal_and_csv(opened, cli):
    name, escape = f"</script>{HOSTILE}", "\x1b[2J"

    def last_move(frame):
        return frame["close"].pct_change()

    last_move.__name__ = name
    feature = whybt.feature(group=HOSTILE + escape, window=2)(last_move)
    provider = whybt.SklearnProvider(Ridge(alpha=1e-6), [feature])
    folder = HOSTILE + escape
    run = whybt.backtest(
        out=folder, **WEEK, overrides=SHORT, provider=provider, explainers={HOSTILE: lambda _: {name: 1}}
    )
    tab = opened(run.report())
    texts = tab.visit_everything()
    assert HOSTILE in tab.page.title()
    assert HOSTILE in tab.text("#top")
    assert name in texts["trades"]
    assert HOSTILE in texts["time"]
    assert not tab.page.locator("img").count()

    for command in ("report", "trades"):
        printed = cli(command, folder).out
        assert HOSTILE in printed
        assert escape not in printed
    cells = [
        cell for row in csv.reader(cli("export", folder, "--format", "csv").out.splitlines()) for cell in row
    ]
    assert any(HOSTILE in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    with pytest.raises(whybt.InputError, match="is not a symbol"):
        whybt.load_config(None, {"data.symbol": f"{HOSTILE}/USDT"})
