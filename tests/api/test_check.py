import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import STL

import whybt
from tests.markets import QUICK, as_frame, random_candles

MARKET = as_frame(random_candles(seed=3, count=1500, gaps=3))


def tomorrow(candles):
    return candles.close.shift(-1) / candles.close


def centred(candles):
    return candles.close.rolling(9, center=True).mean()


def scaled(candles):
    return (candles.close - candles.close.min()) / (candles.close.max() - candles.close.min())


def standardised(candles):
    return (candles.volume - candles.volume.mean()) / candles.volume.std()


def two_sided_stl(candles):
    return STL(candles.close.to_numpy(), period=6).fit().resid


def days_high(candles):
    return candles.high.groupby(candles.index.date).transform("max")


def filled_backward(candles):
    return candles.close.rolling(20).mean().bfill()


def peak(candles):
    return candles.high == candles.high.rolling(21, center=True, min_periods=1).max()


def momentum(candles):
    return candles.close.pct_change(5).dropna()


def smoothed(candles):
    return candles.close.ewm(span=30).mean()


def total(candles):
    return candles.volume.cumsum()


def checked(**options):
    return whybt.check(data=MARKET, overrides=QUICK[0], **options)


LEAKS = [tomorrow, centred, scaled, standardised, two_sided_stl, days_high, filled_backward, peak]


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_named_with_a_candle_whose_value_really_changes(leak):
    found = checked(features=["RSI_7", momentum, leak])
    [fault] = found["faults"]
    assert (found["passed"], fault["subject"], fault["kind"]) == (False, leak.__name__, "look_ahead")
    row = MARKET.index.get_loc(pd.Timestamp(fault["candle"]))
    assert row <= (4 if leak is centred else 0) or leak is peak
    changed = pd.concat([MARKET[: row + 1], MARKET[row + 1 :] * 10])
    assert np.asarray(leak(changed))[row] != np.asarray(leak(MARKET))[row]


@pytest.mark.parametrize("leak", LEAKS[:-1])
def test_a_backtest_refuses_a_leaking_feature_by_itself(leak, tmp_path):
    with pytest.raises(whybt.InputError, match=f"looks ahead. {leak.__name__}"):
        whybt.backtest(
            data=MARKET, overrides=[QUICK[0], "filter.edges="], provider=Mean([leak]), out=tmp_path
        )


def test_a_leak_in_the_newest_candles_alone_is_refused_too(tmp_path):
    def lately(candles):
        return tomorrow(candles).where(candles.index >= "2021-08", 1.0)

    with pytest.raises(whybt.InputError, match="looks ahead"):
        whybt.backtest(
            data=MARKET, overrides=[QUICK[0], "filter.edges="], provider=Mean([lately]), out=tmp_path
        )


def test_dependence_on_the_start_is_a_fault_only_if_it_lasts_and_is_not_declared():
    found = checked(features=[momentum, smoothed, total])
    assert [(each["subject"], each["kind"]) for each in found["faults"]] == [("total", "warm_up")]
    assert [each["subject"] for each in found["notes"]] == ["smoothed"]
    assert checked(features=[whybt.feature(cumulative=True)(total)])["passed"]


def test_a_window_that_is_too_short_is_found():
    assert checked(features=[whybt.feature(window=6)(lambda candles: candles.close.pct_change(5))])["passed"]
    [fault] = checked(features=[whybt.feature(window=5)(lambda candles: candles.close.pct_change(5))])[
        "faults"
    ]
    assert "needs more than its window of 5" in fault["text"]


class Distance(whybt.Model):
    def __init__(self, centre):
        self.centre = centre

    def score(self, inputs):
        return inputs[:, 0] - self.centre(inputs)


class Mean(whybt.Provider):
    def __init__(self, features=("Close",)):
        self.features = features

    def fit(self, training):
        return Distance(lambda _: training.both.inputs.mean())


class Batch(Mean):
    def fit(self, training):
        return Distance(np.mean)


class Running(Mean):
    def fit(self, training):
        return Distance(lambda inputs: inputs[:, 0].cumsum() / np.arange(1, len(inputs) + 1))


class Unseeded(Mean):
    def fit(self, training):
        centre = np.random.default_rng().normal()
        return Distance(lambda _: centre)


class WarmStarted(Mean):
    fits = 0

    def fit(self, training):
        self.fits += 1
        return Distance(lambda _, fits=self.fits: fits)


@pytest.mark.parametrize(
    ("provider", "kinds"),
    [
        (Mean, []),
        (Batch, ["look_ahead"]),
        (Running, ["warm_up"]),
        (Unseeded, ["not_repeatable"]),
        (WarmStarted, ["warm_up"]),
    ],
)
def test_providers(provider, kinds):
    assert [each["kind"] for each in checked(provider=provider())["faults"]] == kinds


def test_a_backtest_refuses_a_model_that_compares_its_inputs(tmp_path):
    with pytest.raises(whybt.InputError, match="would look ahead"):
        # The first model has one decision, so only a later one can show it.
        whybt.backtest(
            data=MARKET, overrides=QUICK[0], start="2021-06-30T20:00", provider=Batch(), out=tmp_path
        )


@pytest.mark.parametrize("name", ["open_filter", "no_filter", "buy_and_hold"])
def test_the_ready_configs_pass(name, cli, btc_file):
    config = Path(__file__).parents[2] / f"configs/{name}.toml"
    for data in ((), ("--data", btc_file)):
        assert cli("check", config, *data)[:1] == (0,)


def test_the_command_exits_with_1_and_names_the_feature(cli):
    Path("leaky_things.py").write_text("def next_close(candles):\n    return candles.close.shift(-1)\n")
    finished = cli("check", "--set", "model.features=Open,leaky_things:next_close")
    assert finished.code == 1
    assert "LOOK-AHEAD  next_close: its value on the candle of 2001-01-01 00:00 changes" in finished.out
    assert json.loads(cli("check", "--set", "model.features=Open,RSI_7", "--json").out)["passed"]
