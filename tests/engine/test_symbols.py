import json
from pathlib import Path

import pandas as pd
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.runs import rehearsed
from whybt.brokers.rehearsal.market import Market
from whybt.brokers.rehearsal.server import RehearsalServer

MARKETS = {
    "ABC/USDT": as_frame(random_candles(seed=1, count=1200, gaps=9, reversal=0.2)),
    "XYZ/USDT": as_frame(random_candles(seed=2, count=1200, gaps=9, reversal=0.2, price=3.0)),
}
ACTIVE = [*QUICK, "filter.edges=", "model.alpha_max=0.0001"]
BUDGETS = ["symbols.ABC/USDT.cash=7000", "symbols.XYZ/USDT.lot_step=1"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return rehearsed(
        tmp_path_factory.mktemp("two"),
        MARKETS,
        overrides=ACTIVE + BUDGETS,
        start="2021-06-10",
        end="2021-07-10",
    )


def test_each_symbol_trades_as_it_would_alone_on_its_budget(runs, tmp_path):
    together, total = runs[0], 0
    for (symbol, market), own in zip(
        MARKETS.items(), ({"cash": 7000}, {"cash": 3000, "lot_step": 1}), strict=True
    ):
        config = whybt.load_config(None, ACTIVE, {"account": own, "data.symbol": symbol})
        alone = whybt.backtest(
            config, data=market, start="2021-06-10", end="2021-07-10", out=tmp_path / symbol
        )
        numbered = ["id", "order_id"]
        assert (
            together.of(symbol).trades().drop(columns=numbered).equals(alone.trades().drop(columns=numbered))
        )
        assert together.summary()["symbols"][symbol]["account"] == alone.summary()["account"]
        total += alone.summary()["account"]["final_value"]
    assert together.equity().account.iloc[[0, -1]].tolist() == pytest.approx([10_000, total])
    trades = together.trades()
    assert trades.id.tolist() == list(range(1, len(trades) + 1))
    assert trades.filled_at.is_monotonic_increasing


def test_paper_decides_and_fills_alike(runs):
    replay, paper = runs
    assert replay.diff(paper)["same"]
    assert paper.trades().shap.notna().all()
    assert paper.trades().id.is_unique
    assert paper.status()["value"] == pytest.approx(replay.summary()["account"]["final_value"], rel=1e-3)


def test_the_commands(cli):
    for symbol, market in MARKETS.items():
        market.to_csv(f"{symbol.replace('/', '')}_4h.csv")
    settings = [part for each in ACTIVE for part in ("--set", each)]
    summary = json.loads(
        cli("backtest", "--data", "ABCUSDT_4h.csv", "--data", "XYZUSDT_4h.csv", *settings, "--json").out
    )
    assert [each["settings"]["account"]["cash"] for each in summary["symbols"].values()] == [5000, 5000]
    Path("two.toml").write_text(
        '[symbols."ABC/USDT"]\nfile = "ABCUSDT_4h.csv"\n[symbols."xyz/usdt"]\nfile = "XYZUSDT_4h.csv"\n'
    )
    assert "XYZ/USDT" in cli("backtest", "two.toml", *settings, "--out", "b").out
    for arguments in (
        ["diff", "b"],
        ["trades"],
        ["status"],
        ["explain", 2],
        ["summary", "--symbol", "xyz/usdt"],
    ):
        assert cli(arguments[0], "runs/abc-xyz", *arguments[1:]).code == 0
    assert "Choose one of ABC/USDT, XYZ/USDT with --symbol" in cli("explain", "b", "--at", "2021-07").err
    assert "XYZ" in cli("explain", "b", "--at", "2021-07", "--symbol", "XYZ/USDT").out
    cli("export", "b", "--what", "decisions", "--out", "all.csv")
    assert pd.read_csv("all.csv").decided_at.is_monotonic_increasing


@pytest.mark.parametrize(
    ("data", "overrides", "message"),
    [
        (["a.csv", "b.csv"], [], "each file's name must hold its pair"),
        (["ABCUSDT_1.csv", "ABCUSDT_2.csv"], [], "Two files hold ABC/USDT"),
        (["ABCUSDT.csv", "XYZEUR.csv"], [], "one quote currency"),
        (MARKETS, ["data.symbol=ABC/USDT"], "data.symbol is for a run of one symbol"),
        (MARKETS, BUDGETS[:1], "candles of XYZ/USDT, and .symbols. has only"),
        ({"ABC/USDT": MARKETS["ABC/USDT"]}, BUDGETS, "No candles were given for XYZ/USDT"),
        (MARKETS, [*BUDGETS, "account.cash=5000"], "more than account.cash"),
        (MARKETS, [*BUDGETS, "account.cash=7000"], "leave nothing of account.cash for XYZ/USDT"),
        (MARKETS, [*BUDGETS, "symbols.XYZ/USDT.csh=1"], "Did you mean 'cash'"),
        (MARKETS | {"XYZ/USDT": MARKETS["XYZ/USDT"][:300]}, [], "XYZ/USDT: Too little history"),
        (MARKETS | {"XYZ/USDT": MARKETS["XYZ/USDT"].shift(freq="400D")}, [], "no span in common"),
    ],
)
def test_mistakes_are_named(data, overrides, message, tmp_path):
    with pytest.raises(whybt.InputError, match=message):
        whybt.backtest(data=data, overrides=ACTIVE + overrides, out=tmp_path)


def test_several_symbols_are_downloaded_checked_and_backtested(cli):
    series = {symbol: random_candles(seed, count=1200) for seed, symbol in enumerate(MARKETS)}
    now = series["ABC/USDT"].last_close_time
    markets = [
        Market(candles, symbol, whybt.Config().account, lambda: now) for symbol, candles in series.items()
    ]
    with RehearsalServer(*markets) as server:
        Path("two.toml").write_text(
            f'[data]\nurl = "{server.url}"\nhistory_start = "2021-01"\n[symbols."ABC/USDT"]\n[symbols."XYZ/USDT"]\n'
        )
        fetched = json.loads(cli("data", "fetch", "two.toml", "--json").out)["symbols"]
        assert [each["last_close"] for each in fetched.values()] == [
            each.close[-1] for each in series.values()
        ]
        assert whybt.fetch("two.toml").index.levels[0].tolist() == list(MARKETS)
        assert [each["passed"] for each in whybt.preflight("two.toml") if each["name"] != "clock"] == [
            True
        ] * 6
        assert list(
            whybt.backtest("two.toml", overrides=ACTIVE, start="2021-07").summary()["symbols"]
        ) == list(MARKETS)
