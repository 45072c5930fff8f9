from dataclasses import replace

import numpy as np
import pytest

import whybt
from tests.forecasters import CANDLES, NETWORKS, SMALL, backtest, entries, small
from tests.markets import as_frame, random_candles
from tests.runs import assert_verifies
from whybt.market.times import MINUTE
from whybt.signals.neural import fitting

DIRECTION = SMALL | {"features": ["RSI_7", "Stoch_RSI"], "lookbacks": [4, 6]}
SETTINGS = {name: {"epochs": 4} for name in NETWORKS} | {
    "lstm_direction": DIRECTION,
    "arima": {},
    "persistence": {},
}


@pytest.mark.parametrize("provider", SETTINGS)
def test_each_trades_on_paper_as_in_replay_with_every_trade_explained(provider, tmp_path, monkeypatch):
    overrides = small(provider, **SETTINGS[provider])
    replay = backtest(tmp_path / "replay", overrides)
    # The paper run trains for itself.
    monkeypatch.setenv("WHYBT_CACHE", str(tmp_path / "cache"))
    span = {"start": "2021-05-30", "end": "2021-06-02"}
    paper = whybt.paper(rehearse=as_frame(CANDLES), overrides=overrides, out=tmp_path / "paper", **span)
    assert_verifies(replay)
    assert_verifies(paper)
    found = replay.diff(paper)
    assert (found["same"], found["models"], found["decisions"]) == (True, 2, 24)
    assert found["largest_score_difference"] < 1e-13
    for trade, live in zip(entries(replay), entries(paper), strict=True):
        shap = trade["shap"]
        assert trade["model"]["hash"] == live["model"]["hash"]
        assert shap["base_value"] + sum(shap["values"].values()) == pytest.approx(trade["score"], abs=1e-12)
        assert shap == live["shap"]
        if provider == "lstm_direction":
            assert "counterfactual" not in trade["what_if"]
        else:
            ours, theirs = (each["what_if"]["counterfactual"] for each in (trade, live))
            assert (ours["status"], theirs["status"]) == ("found", "found")
            assert ours["distance"] == pytest.approx(theirs["distance"], rel=0.05)


def test_the_direction_benchmark_learns_and_keeps_the_lookback_that_earned_most(tmp_path, monkeypatch):
    trials, measure = [], whybt.Training.trial_returns
    monkeypatch.setattr(whybt.Training, "trial_returns", lambda *a: trials.append(measure(*a)) or trials[-1])
    run = backtest(tmp_path, small("lstm_direction", **DIRECTION), start="2021-06-02", end="2021-06-15")
    model = entries(run)[0]["model"]
    assert (model["lookback"], model["validation_return"]) == ((4, 6)[trials[0].argmax()], trials[0].max())
    assert run.months()["accuracy"][0] > 0.6


def test_many_features_are_sampled_with_their_error(tmp_path):
    overrides = small("lstm_direction", **SMALL | {"lookbacks": [4]}) | {"walk_forward.train": "2 months"}
    run = backtest(tmp_path, overrides, start="2021-06-02", end="2021-06-03")
    trade = entries(run)[0]
    assert run.lags(1).shap().shape == (4, 20)
    shap = trade["shap"]
    assert len(shap["standard_errors"]) == 20
    assert shap["base_value"] + sum(shap["values"].values()) == pytest.approx(trade["score"], abs=1e-12)


def test_another_fee_does_not_train_again_and_other_candles_do(tmp_path, monkeypatch):
    trainings, train = [], fitting.train
    monkeypatch.setattr(fitting, "train", lambda *a, **k: trainings.append(1) or train(*a, **k))
    overrides, volume = small("cnn", epochs=1), CANDLES.volume.copy()
    volume[600] += 1
    backtest(tmp_path / "a", overrides)
    backtest(tmp_path / "b", overrides | {"account.fee": 0.0002})
    assert len(trainings) == 2
    backtest(tmp_path / "c", overrides, replace(CANDLES, volume=volume))
    assert len(trainings) == 4


def test_a_market_without_volume_or_validation_candles_still_trades(tmp_path):
    outage = (CANDLES.time < np.datetime64("2021-05-24", "ms").astype(int)) | (
        CANDLES.time >= np.datetime64("2021-06-01", "ms").astype(int)
    )
    candles = replace(CANDLES, volume=CANDLES.volume * 0)[np.flatnonzero(outage)]
    for trade in entries(backtest(tmp_path, small("cnn"), candles, start="2021-06-02", end="2021-06-04")):
        assert trade["shap"]["values"]["Volume"] == 0
        assert not any(trade["what_if"]["counterfactual"]["changed"]["volume"])
        assert trade["what_if"]["counterfactual"]["status"] == "found"


def test_a_network_combines_with_a_baseline(tmp_path):
    members = [{"provider": "cnn", "lookback": 6, **SMALL}, {"provider": "arima", "lookback": 8}]
    for trade in entries(backtest(tmp_path, small("combined", members=members), end="2021-05-30")):
        shap = trade["shap"]
        assert shap["base_value"] + sum(shap["values"].values()) == pytest.approx(trade["score"], abs=1e-12)
        assert trade["what_if"]["counterfactual"]["status"] == "found"


def test_too_much_training_data_is_refused_before_it_is_copied(tmp_path):
    candles = replace(random_candles(seed=0, count=180_000), timeframe=MINUTE)
    candles = replace(candles, time=CANDLES.time[0] + MINUTE * np.arange(len(candles)))
    overrides = small("cnn", lookback=200) | {
        "walk_forward.train": "1 month",
        "walk_forward.validation": "1 month",
        "data.timeframe": "1m",
    }
    with pytest.raises(whybt.InputError, match="at most 60,000,000"):
        backtest(tmp_path, overrides, candles, start="2021-05-02", end="2021-05-03")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"features": ["Open", "RSI_7"]}, "a forecaster reads Close"),
        ({"latent": 4}, "latent"),
        ({"lookback": 3}, "lookback"),
        ({"device": "cuda:9"}, "cannot train on the device"),
    ],
)
def test_a_bad_setting_is_named(model, message, tmp_path):
    with pytest.raises(whybt.InputError, match=message):
        backtest(tmp_path, small("gru", **model))


@pytest.mark.parametrize("provider", SETTINGS)
def test_each_passes_the_look_ahead_check(provider):
    overrides = small(provider, **SETTINGS[provider]) | {"walk_forward.train": "1 month"}
    found = whybt.check(data=as_frame(CANDLES), overrides=overrides, progress=False)
    assert found["passed"], found
