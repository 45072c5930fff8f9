import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whybt
from tests.markets import START, as_frame, random_candles
from tests.tables import daily_table
from whybt.engine.presets import PRESETS
from whybt.market.files import read_candles
from whybt.market.times import DAY
from whybt.research.cryptomle.coins import coin_in, find_coins
from whybt.research.cryptomle.experiment import LEAK, NO_METRICS, TRAILING
from whybt.research.importance.overlap import by_chance
from whybt.signals.catalogue.market import stl_residuals
from whybt.signals.features import FeatureSet

SMALL = (
    "walk_forward.refit=20 days",
    "model.rounds=20",
    "model.max_depth=2",
    "model.min_child_weight=1",
    "model.select=10",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two random walks, and metrics for one of them that end early."""
    path = tmp_path_factory.mktemp("coins")
    for seed, name in enumerate(["ABC", "XYZ"]):
        candles = replace(random_candles(seed, 760), timeframe=DAY, time=START + np.arange(760) * DAY)
        as_frame(candles).to_csv(path / f"{name}USDT.csv")
    (path / "metrics").mkdir()
    daily_table(candles, ["TxCnt", "HashRate", "AdrActCnt"])[:"2022-10-15"].to_csv(path / "metrics/xyz.csv")
    return path


@pytest.fixture(scope="module")
def reproduced(folder):
    return whybt.reproduce_cryptomle(folder, onchain=folder / "metrics", out=folder / "out", overrides=SMALL)


def test_only_the_leak_predicts_a_random_walk(reproduced):
    accuracy = reproduced.tables["accuracy"].set_index(["variant", "coin"])["direction"]
    assert accuracy[TRAILING].between(0.42, 0.58).all()
    assert (accuracy[LEAK] > 0.6).all()
    assert list(accuracy[NO_METRICS].index) == ["XYZ on-chain"]
    leaders = reproduced.tables["top"].query("rank == 1 and output == 'score' and variant == @LEAK")[
        "feature"
    ]
    assert leaders.str.endswith("_resid").all()
    assert "LEAK" in str(reproduced)


def test_the_honest_variant_is_the_backtests(reproduced, folder, tmp_path):
    config = whybt.load_config(None, PRESETS["cryptomle"][1], SMALL)
    run = whybt.backtest(config, data=folder / "ABCUSDT.csv", out=tmp_path)
    rose = np.diff(run.ledger.candles().close)[-len(run.decisions()) :] > 0
    found = reproduced.tables["accuracy"].query("coin == 'ABC' and variant == @TRAILING").iloc[0]
    assert found["decisions"] == len(rose)
    assert found["direction"] == np.mean((run.decisions()["score"] > 0) == rose)
    shares = (
        reproduced.tables["importance"].query("coin == 'ABC' and by == 'category'").set_index("name")["share"]
    )
    assert shares.to_dict() == pytest.approx(run.shap().importance(by="category")["share"].to_dict())


def test_the_papers_tables_are_written(reproduced, folder):
    out = folder / "out"
    assert pd.read_csv(out / "top_uptrend.csv")["coin"].tolist() == ["ABC", "XYZ", "XYZ on-chain"]
    matrix = pd.read_csv(out / "between_coins_market_features_uptrend_subcategory.csv", index_col="coin")
    assert matrix.loc["ABC", "XYZ"] == matrix.loc["XYZ", "ABC"] < matrix.loc["ABC", "ABC"] == pytest.approx(1)
    assert pd.read_csv(out / "between_classes.csv").shape == (3, 10)
    np.testing.assert_allclose(reproduced.tables["gain"].groupby(["coin", "variant"])["share"].sum(), 1)
    assert reproduced.tables["accuracy"].query("coin == 'XYZ on-chain'")["last"].max() < "2022-10-18"
    assert all(
        f"dashboard/{path.name}" in reproduced.dashboard.read_text() for path in (out / "dashboard").iterdir()
    )


def test_the_command_runs_one_coin_and_refuses_what_it_cannot_use(folder, cli):
    command = "reproduce", "cryptomle", "--data", folder / "ABCUSDT.csv", *(f"--set={each}" for each in SMALL)
    found = json.loads(cli(*command, "--set=data.start=2022-11", "--json").out)
    assert Path(found["dashboard"]).is_file()
    assert [row["variant"] for row in found["accuracy"]] == [TRAILING, LEAK]
    assert "already exists" in cli(*command).err
    assert (
        "there are candles only of ABC" in cli(*command, "--overwrite", "--onchain", folder / "metrics").err
    )
    assert (
        "ABC (ABCUSDT.csv): Too little history" in cli(*command, "--overwrite", "--set=data.end=2021-06").err
    )


def test_real_files_are_paired_by_coin_and_overlap(shared):
    data = shared / "data"
    files = [str(data / "daily"), str(data / "candles_4h/LTCUSDT_4h.csv")]
    metrics = [str(data / f"onchain/{name}_2020.csv") for name in ("btc", "ltc")]
    coins, _ = find_coins(whybt.load_config(None, PRESETS["cryptomle"][1]), files, metrics)
    sources = {coin.name: coin.history.source for coin in coins}
    assert len(sources) == 20
    assert [sources[name] for name in ("BTC", "LTC", "BTC on-chain", "LTC on-chain")] == [
        *("BTC_USDT-1d.feather", "LTC_USDT-1d.feather", "coin_Bitcoin.csv", "LTCUSDT_4h.csv")
    ]


def test_on_real_bitcoin_only_the_two_sided_residual_calls_the_next_day(shared):
    candles = read_candles(shared / "data/daily/coin_Bitcoin.csv").candles
    rose = np.diff(candles.close)[55:] > 0
    trailing, two_sided = (
        FeatureSet(["close_resid"]).compute(candles)[0][:, 0],
        stl_residuals(candles.close.copy()),
    )
    assert np.mean((trailing[55:-1] < 0) == rose) == pytest.approx(0.5, abs=0.03)
    assert np.mean((two_sided[55:-1] < 0) == rose) > 0.6


def test_coins_are_told_apart_by_their_files_names_and_never_merged(tmp_path):
    names = {
        "Bitcoin Cash Historical Data.csv": "BCH",
        "investing_Bitcoin.csv": "BTC",
        "daily_eth.csv": "ETH",
        "coinmetrics_btc_2020.csv.gz": "BTC",
        "coin_Stellar.csv": "STELLAR",
    }
    assert {name: coin_in(name) for name in names} == names
    for price, name in ((1, "ABCBTC"), (100, "ABCUSDT")):
        as_frame(random_candles(1, price=price)).to_csv(tmp_path / f"{name}.csv")
    with pytest.raises(whybt.InputError, match="both taken for ABC, and their closes disagree"):
        find_coins(whybt.Config(), [str(tmp_path)], [])


def test_chance_is_that_of_all_candidates(reproduced):
    chance = reproduced.tables["mean_overlap"].query("by == 'feature'")["by_chance"]
    assert chance.tolist() == pytest.approx([by_chance(197), by_chance(197 + 6)])
