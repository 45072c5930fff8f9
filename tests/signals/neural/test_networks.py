import json
import threading
from dataclasses import replace

import numpy as np
import pytest
import shap
import torch
from torch import nn
from torch.nn import functional

from tests.forecasters import CANDLES, NETWORKS, SMALL
from tests.markets import random_candles
from whybt import InputError
from whybt.jsontext import compact_json
from whybt.research.forecasting.windows import Windows, ohlcv
from whybt.signals.neural import fitting
from whybt.signals.neural.design import design_of
from whybt.signals.neural.fitting import Pairs, build, fit_network, lesson_of_returns
from whybt.signals.neural.models import NeuralForecaster
from whybt.signals.neural.multistep import WaveNet
from whybt.signals.neural.networks import Convolution
from whybt.signals.remembered import afresh
from whybt.signals.sources import SERIES
from whybt.signals.stored import restore


def pairs(candles, start, stop, horizon=2):
    windows = Windows.of(ohlcv(candles), start, stop, horizon)
    return Pairs(windows.history[:, -6:], windows.future / windows.last_close - 1)


LESSON = lesson_of_returns(pairs(CANDLES, 0, 900), pairs(CANDLES, 900, 1000), "mse", SERIES)
UNSEEN = pairs(random_candles(seed=4, count=600, reversal=0.9, price=31000), 0, 600)


def fitted(name, lesson=LESSON, **changes):
    design = design_of(name, **SMALL | {"lookback": 6, "horizon": 2} | changes)
    identity = {"kind": "neural", "design": design.own_settings(), "series": 5}
    return NeuralForecaster(fit_network(design, lesson), identity)


@pytest.fixture(scope="module", params=NETWORKS)
def model(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHYBT_CACHE", str(tmp_path_factory.mktemp("cache")))
        return fitted(request.param)


def test_it_learns_the_planted_pattern_and_finds_it_at_another_price(model):
    # The best possible forecast explains 45% of the variance.
    assert ((model.forecast(UNSEEN.inputs) - UNSEEN.targets) ** 2).mean() < 0.8 * UNSEEN.targets.var()


def test_a_score_is_the_same_in_any_batch_and_once_restored(model):
    scores = model.score(UNSEEN.inputs)
    for size in (1, 7):
        parts = [model.score(UNSEEN.inputs[first : first + size]) for first in range(0, 35, size)]
        assert np.abs(np.concatenate(parts) - scores[:35]).max() < 1e-14
    restored = restore(json.loads(compact_json(model.state())))
    assert (restored.score(UNSEEN.inputs) == scores).all()
    assert compact_json(restored.state()) == compact_json(model.state())


def test_its_gradient_is_that_of_its_forecast(model):
    inputs, weights = UNSEEN.inputs[:20], np.array([[0.5, -2.0]] * 20)
    step = inputs * np.random.default_rng(0).normal(0, 1e-8, inputs.shape)
    moved = np.vecdot(model.forecast(inputs + step) - model.forecast(inputs - step), weights) / 2
    slopes = model.linearised(inputs)[1](weights)
    assert (slopes * step).sum(axis=(1, 2)) == pytest.approx(moved, rel=0.01, abs=1e-3 * np.abs(moved).max())


def test_shap_values_reach_the_raw_series_and_equal_the_shap_librarys():
    model, one, background = fitted("cnn_lstm_vae"), UNSEEN.inputs[5], LESSON.train.inputs[::40]
    found, comparable = model.attribute(one, lambda: background), model.comparable(background, one)

    def worth(coalitions):
        return np.array([model.score(np.where(each > 0, one, comparable)).mean() for each in coalitions])

    expected = shap.KernelExplainer(worth, np.zeros((1, 5))).shap_values(
        np.ones(5), l1_reg=False, silent=True
    )
    assert found.values == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())
    assert found.base_value == pytest.approx(model.score(background).mean(), abs=1e-12)
    assert found.base_value + found.values.sum() == pytest.approx(model.score(one[None])[0], abs=1e-15)
    # The background lies at 100 and the decision at 31,000, which must not count as a move.
    assert np.abs(found.values).max() < 0.1


@pytest.mark.parametrize("lookback", [6, 7])
def test_the_convolution_is_conv1d_and_max_pooling(lookback):
    ours, windows = Convolution(5, 4), torch.rand(3, lookback, 5)
    kernel = ours.filters.weight.reshape(4, 3, 5).transpose(1, 2)
    found = functional.conv1d(windows.mT, kernel, ours.filters.bias).relu()
    assert torch.allclose(ours(windows), functional.max_pool1d(found[..., lookback % 2 :], 2).mT, atol=1e-6)


@pytest.mark.parametrize("lookback", [4, 11, 30])
def test_wavenet_equals_dilated_causal_convolutions_at_the_last_step(lookback):
    ours, windows = WaveNet(lookback, 5, 2, 8, 0.0), torch.rand(3, lookback, 5)
    steps, skips = ours.embedding(windows), 0
    for depth, (gate, mix) in enumerate(zip(ours.gates, ours.mixes, strict=True)):
        kernel, padded = gate.weight.reshape(16, 2, 8).mT, functional.pad(steps.mT, (2**depth, 0))
        signal, openness = functional.conv1d(padded, kernel, gate.bias, dilation=2**depth).mT.chunk(2, dim=2)
        found = mix(signal.tanh() * openness.sigmoid())
        steps, skips = steps + found, skips + found[:, -1]
    assert torch.allclose(ours(windows), ours.head(skips.relu()), atol=1e-6)


def test_the_defaults_are_the_papers():
    cnn_lstm, gru, nbeats = map(design_of, ("cnn_lstm_vae", "gru", "nbeats"))
    assert (cnn_lstm.units, cnn_lstm.latent, cnn_lstm.dropout, cnn_lstm.batch_size) == (64, 16, 0.2, 32)
    assert (gru.units, nbeats.units, nbeats.horizon, nbeats.loss, nbeats.batch_size) == (
        100,
        256,
        7,
        "mae",
        128,
    )
    [layers] = [each for each in build(gru, 5).modules() if isinstance(each, nn.GRU)]
    assert (layers.num_layers, layers.hidden_size) == (2, 100)


def test_training_stops_early_and_keeps_its_best_epoch():
    noise = [each._replace(targets=each.targets[::-1].copy()) for each in (LESSON.train, LESSON.validation)]
    lesson = replace(LESSON, train=noise[0], validation=noise[1])
    model = fitted("nbeats", lesson, epochs=100, patience=2)
    losses = model.trained.losses
    assert len(losses.validation) == losses.best_epoch + 2 < 100
    errors = (model.forecast(lesson.validation.inputs) - lesson.validation.targets) / lesson.outputs.spread
    assert (errors**2).mean() == pytest.approx(min(losses.validation), rel=1e-4)


def test_a_fit_in_the_background_neither_feels_nor_touches_the_global_generators(tmp_path, monkeypatch):
    alone, found = fitted("cnn_lstm_vae", epochs=3), []
    monkeypatch.setenv("WHYBT_CACHE", str(tmp_path))
    numpys, draws = np.random.get_state()[1].copy(), []  # noqa: NPY002
    torch.manual_seed(7)
    worker = threading.Thread(target=lambda: found.append(fitted("cnn_lstm_vae", epochs=3)))
    worker.start()
    while worker.is_alive():
        draws.append(torch.rand(1))
        restore(alone.state()).score(UNSEEN.inputs[:3])
    assert found[0].state() == alone.state()
    assert fitted("cnn_lstm_vae", epochs=3, seed=1).state()["safetensors"] != alone.state()["safetensors"]
    torch.manual_seed(7)
    assert len(draws) > 1
    assert all(each == torch.rand(1) for each in draws)
    assert (np.random.get_state()[1] == numpys).all()  # noqa: NPY002


def test_the_cache_goes_by_data_settings_and_code(monkeypatch, tmp_path):
    monkeypatch.setenv("WHYBT_CACHE", str(tmp_path))
    trainings, train = [], fitting.train
    monkeypatch.setattr(fitting, "train", lambda *a, **k: trainings.append(1) or train(*a, **k))

    def count(lesson=LESSON, **changes):
        fitted("cnn", lesson, **{"epochs": 1} | changes)
        return len(trainings)

    nudged = LESSON.validation.inputs.copy()
    nudged[3, 2, 1] = np.nextafter(nudged[3, 2, 1], 0)
    assert [count(), count(), count(dropout=0.1)] == [1, 1, 2]
    assert count(replace(LESSON, validation=LESSON.validation._replace(inputs=nudged))) == 3
    for path in (tmp_path / "fitted").iterdir():
        path.write_bytes(path.read_bytes().replace(b"A", b"B"))
    assert [count(), count()] == [4, 4]
    monkeypatch.setattr(fitting, "code_version", lambda *modules: "another")
    assert count() == 5
    with afresh():
        assert count() == 6


def test_a_cache_that_cannot_be_written_costs_only_time(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WHYBT_CACHE", str(tmp_path / "file"))
    assert fitted("cnn", epochs=1).state() == fitted("cnn", epochs=1).state()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device": "abacus"}, "cannot train on the device 'abacus'"),
        ({"learning_rate": 1e30}, "learning_rate"),
    ],
)
def test_a_training_that_cannot_work_says_why(changes, message):
    with pytest.raises(InputError, match=message):
        fitted("nbeats", **changes)
