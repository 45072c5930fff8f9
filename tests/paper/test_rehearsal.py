import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import whybt
from tests.markets import as_frame, random_candles
from tests.paper.stage import ACTIVE

OPTIONS = [f"--set={each}" for each in ACTIVE]


def test_a_rehearsed_year_equals_the_backtest(btc_file, cli):
    year = ["--start", "2024-10", "--end", "2025-09"]
    assert cli("backtest", "--data", btc_file, *year, "--out", "replay").code == 0
    assert cli("paper", "--rehearse", btc_file, *year, "--out", "rehearsal").code == 0
    code, out, _ = cli("diff", "replay", "rehearsal", "--json")
    found = json.loads(out)
    assert (code, found["decisions"], found["models"], found["outside_common_span"]) == (0, 2190, 12, [0, 0])
    assert found["largest_score_difference"] == 0
    assert whybt.Run("rehearsal").months().equals(whybt.Run("replay").months())


@pytest.fixture
def market(tmp_path):
    path = tmp_path / "ABCUSDT.csv"
    as_frame(random_candles(seed=2, count=1050, reversal=0.2)).to_csv(path)
    return path


@pytest.mark.parametrize(("method", "same"), [("post_order", True), ("before_order", False)])
def test_a_killed_rehearsal_resumes_with_the_same_command(market, cli, method, same):
    program = f"""
import os, sys
from whybt.brokers.rehearsal.market import Market
from whybt.cli.app import main
place = Market.new_order
def kill_at_the_third(market, parameters):
    third = len(market.orders) == 2
    reply = None if third and {method == "before_order"} else place(market, parameters)
    return os.kill(os.getpid(), 9) if third else reply
Market.new_order = kill_at_the_third
main(sys.argv[1:])
"""
    command = ["paper", "--rehearse", market, *OPTIONS]
    assert subprocess.run([sys.executable, "-c", program, *command]).returncode == -9
    finished = cli(*command)
    assert (finished.code, cli(*command).out) == (0, finished.out)
    cli("backtest", "--data", market, *OPTIONS)
    found = whybt.Run("runs/abc").diff("runs/abc-rehearsal")
    assert (found["same"], found["largest_score_difference"]) == (same, 0)
    placed = Path("runs/abc-rehearsal/exchange-ABC-USDT.jsonl").read_text().splitlines()
    assert [json.loads(line)["clientOrderId"] for line in placed] == whybt.Run(
        "runs/abc-rehearsal"
    ).trades().client_id.tolist()
    assert cli("status", "runs/abc-rehearsal").code == 0
    assert "has finished" in cli("halt", "runs/abc-rehearsal").err


def test_a_rehearsal_crosses_gaps(tmp_path):
    data = as_frame(random_candles(seed=3, count=1000, gaps=40, reversal=0.2))
    overrides = [*ACTIVE, "paper.max_candle_age=5"]
    rehearsed = whybt.paper(rehearse=data, overrides=overrides, out=tmp_path / "a")
    replayed = whybt.backtest(data=data, overrides=overrides, out=tmp_path / "b")
    assert rehearsed.diff(replayed)["same"]
    assert rehearsed.trades().price.tolist() == pytest.approx(replayed.trades().price.tolist())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("data.history_start=2021-01-05", "(history_start)"),
        ("model.alpha_max=0.1", "the models differ, on equal candles"),
        ("filter.edges=+MACD,-MACD", "the filter was open in the first run only"),
        ("guards.max_drawdown=0.005", "the second run's decision was set by max_drawdown"),
        ("candle", "the candle of 2021-06-10 00:00 has volume"),
        ("gap", "only one run has the candle of 2021-06-10 00:00"),
    ],
)
def test_diff_names_the_first_candle_and_the_cause(market, cli, change, cause):
    cli("backtest", "--data", market, *OPTIONS, "--out", "first")
    frame, row = pd.read_csv(market, index_col=0, dtype=str), "2021-06-10 00:00:00+00:00"
    if change == "candle":
        frame.loc[row, "volume"] = "12345"
    (frame.drop(row) if change == "gap" else frame).to_csv(market)
    cli("backtest", "--data", market, *OPTIONS, *[f"--set={change}"] * ("=" in change), "--out", "second")
    code, out, _ = cli("diff", "first", "second")
    assert (code, cause in out) == (1, True), out
    assert "=" in change or "on the candle of 2021-06-10 00:00" in out


@pytest.mark.parametrize("change", ["longer", "corrected"])
def test_a_rehearsal_does_not_resume_on_other_candles(market, cli, change):
    frame = pd.read_csv(market, index_col=0, dtype=str)
    frame[:-1].to_csv(market)
    command = ["paper", "--rehearse", market, *OPTIONS, "--start", frame.index[-12][:10]]
    assert cli(*command).code == 0
    if change == "corrected":
        frame = frame[:-1].copy()
        frame.loc[frame.index[5], "volume"] = "12345"
    frame.to_csv(market)
    code, _, err = cli(*command)
    assert (code, "began on other candles" in err) == (2, True)
