import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import whybt
from tests.markets import as_frame, random_candles
from whybt.market.times import DAY, parse_period
from whybt.research.forecasting import cnn_lstm, diagnostics, trials
from whybt.research.forecasting.coins import pooled_lesson, read_coins
from whybt.research.forecasting.splits import Split
from whybt.research.forecasting.trials import OURS, PAPERS
from whybt.research.forecasting.windows import daily_candles, ohlcv
from whybt.signals.neural import fitting
from whybt.signals.neural.design import design_of


def daily(seed, count=520):
    time = parse_period("2021-01").start + DAY * np.arange(count)
    return replace(random_candles(seed, count, volatility=0.03), timeframe=DAY, time=time)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "coins").mkdir()
    for seed, name in enumerate(("BTC_USDT-1d.csv", "USDT-USD.csv", "notes.csv")):
        as_frame(daily(seed)).to_csv(tmp_path / "coins" / name)
    return tmp_path / "coins"


def test_the_papers_file_gives_its_adf_table_and_the_naive_errors(shared):
    values = ohlcv(daily_candles(shared / "data/daily/coin_Bitcoin.csv"))
    for row in diagnostics.unit_roots(values):
        assert (round(row["statistic"], 4), round(row["p_value"], 4)) == (
            row["paper_statistic"],
            row["paper_p_value"],
        )
    split = Split(values, int(0.8 * len(values)), len(values), {})
    assert split.errors(split.baselines["persistence"]) == pytest.approx([0.00037, 0.0103, 0.995], rel=0.01)
    assert len(read_coins(shared / "data/daily")) == 18


@pytest.mark.parametrize("inputs", cnn_lstm.INPUTS)
def test_no_test_day_reaches_the_training(inputs, folder):
    values = ohlcv(daily(0))
    later = values * np.where(np.arange(520) < 400, 1, 3)[:, None]
    first, second = (Split(each, 400, 520, cnn_lstm.QUICK.changes) for each in (values, later))
    assert first.network("cnn", inputs, 0).state() == second.network("cnn", inputs, 0).state()
    assert first.garch == second.garch
    assert (first.test.history[:, -1, 3] == values[399:-1, 3]).all()
    assert (first.actual == values[400:, 3]).all()


def test_no_test_day_of_a_coin_reaches_the_training(folder):
    before = pooled_lesson(read_coins(folder), 7, 1)
    frame = as_frame(daily(0))
    frame.iloc[442:] *= 3
    frame.to_csv(folder / "BTC_USDT-1d.csv")
    after = pooled_lesson(read_coins(folder), 7, 1)
    assert all(
        map(
            np.array_equal,
            [*before.train, *before.validation],
            [*after.train, *after.validation],
            strict=True,
        )
    )


def test_the_cnn_lstm_reproduction_in_quick_mode(cli, folder):
    command = ("reproduce", "cnn-lstm", "--data", folder / "BTC_USDT-1d.csv", "--quick")
    finished = cli(*command)
    assert finished.code == 0
    assert all(
        word in finished.out for word in ("QUICK MODE", "persistence", "paper_mse", "Ablation", "qlike")
    )
    assert Path("runs/cnn-lstm/report.html").read_text().count('<div class="figure">') == 10
    results = json.loads(Path("runs/cnn-lstm/results.json").read_text())
    # A random walk cannot be forecast.
    assert min(row["mse_over_persistence"] for row in results["errors"]) > 0.95
    shap, curve = results["shap"]["levels"], results["curves"][-2]
    sums = shap["base_value"] + np.sum(shap["values"], axis=1)
    assert sums == pytest.approx(np.array(curve["forecast"])[shap["days"]], rel=1e-12)
    assert "--overwrite" in cli(*command).err


def test_the_counterfactual_reproduction_in_quick_mode_resumes(cli, folder, monkeypatch):
    found = whybt.reproduce_counterfactuals(folder, quick=True)
    assert found.results["coins"] == ["BTC", "USDT"]
    assert len(found.tables["methods"]) == 4 * 5
    assert {"by_horizon", "by_coin", "by_change", "by_width"} <= found.tables.keys()
    assert "paper_validity" in repr(found)
    monkeypatch.setattr(fitting, "train", None)
    monkeypatch.setattr(trials, "nearest", None)
    again = cli("reproduce", "counterfactuals", "--data", folder, "--quick", "--overwrite", "--json")
    assert json.loads(again.out) == json.loads(json.dumps(found.results))


def test_unfit_data_is_refused(cli, folder):
    as_frame(daily(0, 100)).to_csv(folder / "ETHUSDT.csv")
    assert "need 500" in cli("reproduce", "cnn-lstm", "--data", folder / "ETHUSDT.csv").err
    assert "ETHUSDT.csv has 100 days" in cli("reproduce", "counterfactuals", "--data", folder).err
    assert "is not a folder" in cli("reproduce", "counterfactuals", "--data", "nowhere").err
    assert "named for a coin" in cli("reproduce", "counterfactuals", "--data", ".").err


def test_on_real_coins_the_search_is_valid_and_nearer_than_the_other_methods(shared):
    coins = read_coins(shared / "data/daily")[:4]
    design = design_of("nbeats", units=32, epochs=15, learning_rate=0.003)
    predictor = fitting.fit_network(design, pooled_lesson(coins, 7, 2)).predictor
    found = trials.measured(
        trials.Trial(coins, predictor, 12, 7, 0.1, 1.0), ("BaseNN", "BaseShift", PAPERS, OURS)
    )
    asked = found["samples"]["starts_inside"] == 0
    distance = {method: each["proximity"][asked] for method, each in found.items() if method != "samples"}
    assert asked.sum() > 30
    assert found[OURS]["validity"][asked].mean() >= 0.99
    assert distance[OURS].mean() <= min(distance["BaseNN"].mean(), distance["BaseShift"].mean()) / 2
    assert (distance[OURS] <= distance[PAPERS])[found[PAPERS]["solved"][asked] > 0].all()
