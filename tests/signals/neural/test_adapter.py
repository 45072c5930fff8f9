import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import whybt
from tests.forecasters import CANDLES, SHORT, backtest, entries
from tests.markets import as_frame
from tests.runs import assert_verifies
from whybt import InputError, TorchProvider

QUICK = {"epochs": 8, "batch_size": 64, "learning_rate": 0.02}
JUNE = {"start": "2021-06-02", "end": "2021-06-15"}
SOURCE = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, width):
        super().__init__(nn.Linear(width, 1))
"""


def last_move(candles):
    return candles["close"].pct_change()


class Tutorial(nn.Module):
    """Written as tutorials do: a zero state, a cast and dropout."""

    def __init__(self, series, outputs=1):
        super().__init__()
        self.lstm, self.head = nn.LSTM(series, 8, 2, batch_first=True, dropout=0.1), nn.Linear(8, outputs)

    def forward(self, windows):
        state = torch.zeros(2, len(windows), 8)
        return self.head(self.lstm(windows.float(), (state, state))[0][:, -1]).squeeze()


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.linear, self.function = nn.Linear(1, 1), function

    def forward(self, rows):
        return self.function(self.linear(rows))


def with_zero_weights(module):
    for weights in module.parameters():
        nn.init.zeros_(weights)
    return module


ENDINGS = {
    "logit": lambda: nn.Sequential(nn.LazyLinear(4), nn.BatchNorm1d(4), nn.Dropout(0.1), nn.Linear(4, 1)),
    "sigmoid": lambda: nn.Sequential(nn.Linear(1, 1), nn.Sigmoid(), nn.Flatten(0)),
    "sigmoid by hand": lambda: Applying(lambda x: (1 / (1 + (-x).exp())).clamp(1e-6, 1 - 1e-6)),
    "two logits": lambda: nn.Linear(1, 2),
    "softmax": lambda: nn.Sequential(nn.Linear(1, 2), nn.Softmax(dim=1)),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_any_usual_classifier_learns_the_pattern(ending, tmp_path):
    state = torch.get_rng_state()
    run = backtest(tmp_path, provider=TorchProvider(ENDINGS[ending], [last_move], **QUICK), **JUNE)
    assert (torch.get_rng_state() == state).all()
    assert run.months()["accuracy"][0] > 0.65
    for trade in entries(run):
        assert trade["shap"]["base_value"] + trade["shap"]["values"]["last_move"] == pytest.approx(
            trade["score"]
        )


@pytest.mark.parametrize(
    ("features", "outputs", "method"),
    [(["Close", "Volume"], 3, "gradients"), (["RSI_7", "ATR"], 1, "gradient-free")],
)
def test_a_forecaster_of_windows_gets_counterfactuals(features, outputs, method, tmp_path):
    options = {"series": 2, "outputs": outputs}
    provider = TorchProvider(
        Tutorial, features, options=options, target="return", lookback=4, horizon=3, **QUICK
    )
    run = backtest(tmp_path / "a", provider=provider)
    for trade in entries(run):
        found = trade["what_if"]["counterfactual"]
        assert (found["status"], found["search"]["method"]) == ("found", method)
        assert len(found["changed"]["forecast"]) == outputs
    span = {"start": "2021-05-30", "end": "2021-06-02"}
    paper = whybt.paper(
        rehearse=as_frame(CANDLES), overrides=SHORT, provider=provider, out=tmp_path / "b", **span
    )
    assert_verifies(paper, provider=provider)
    assert run.diff(paper)["largest_score_difference"] < 1e-13


def test_a_trained_module_is_used_as_it_is_and_only_afterwards(tmp_path):
    module = nn.Linear(1, 1).requires_grad_(False)
    module.load_state_dict({"weight": torch.tensor([[-64.0]]), "bias": torch.tensor([0.125])})
    provider = TorchProvider(module, [last_move], trained_until="2021-05")
    decisions = backtest(tmp_path, provider=provider, start=None, end="2021-06-03").decisions()
    moves = last_move(as_frame(CANDLES)).shift(4, freq="h")[decisions["decided_at"]]
    assert str(decisions["decided_at"][0]) == "2021-06-01 00:00:00+00:00"
    assert decisions["score"].to_numpy() == pytest.approx(0.125 - 64 * moves.to_numpy(), abs=1e-12)
    assert (module.training, module.weight.dtype) == (True, torch.float32)


class Shipped(nn.Linear):
    @torch.no_grad()
    def forward(self, rows):
        rows -= 50
        up = nn.functional.linear(rows, self.weight).sigmoid()
        return torch.cat([1 - up, up], dim=1)


@pytest.mark.parametrize("classes", [1, 2])
def test_a_trained_modules_probabilities_become_log_odds(classes, tmp_path):
    module = nn.Sequential(nn.Linear(1, 1), nn.Sigmoid()) if classes == 1 else Shipped(1, 1)
    for weights, value in zip(module.parameters(), (-0.125, 6.25), strict=True):
        nn.init.constant_(weights, value)
    provider = TorchProvider(module, ["RSI_7"], trained_until="2021-05")
    for trade in entries(backtest(tmp_path, provider=provider, **JUNE)):
        assert trade["score"] == pytest.approx((50 - trade["shap"]["inputs"]["RSI_7"]) / 8)


@pytest.mark.parametrize("trained", [False, True])
def test_a_config_names_the_module_and_reading_its_run_imports_nothing(trained, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_nets.py").write_text(SOURCE)
    save_file({"0.weight": torch.tensor([[-1.0, 0.0]]), "0.bias": torch.tensor([50.0])}, "net.safetensors")
    as_frame(CANDLES).to_csv("ABCUSDT.csv")
    Path("own.toml").write_text(
        '[filter]\nedges = []\n[walk_forward]\ntrain = "2 months"\n[model]\nprovider = "torch"\n'
        'module = "my_nets:Net"\noptions = {width = 2}\nfeatures = ["RSI_7", "ATR"]\n'
        + ('weights = "net.safetensors"\ntrained_until = "2021-05"' if trained else "learning_rate = 0.02")
    )
    assert (
        cli("backtest", "own.toml", "--data", "ABCUSDT.csv", "--start", "2021-06-02", "--out", "run").code
        == 0
    )
    del sys.modules["my_nets"]
    Path("net.safetensors").unlink()
    assert cli("explain", "run", 1).code == 0
    refused = cli("whatif", "run", 1)
    assert (refused.code, "--trust-code" in refused.err, "my_nets" in sys.modules) == (2, True, False)
    trusted = whybt.Run("run", trust_code=True)
    assert trusted.whatif(1).entry["counterfactual"]["actual"]["score"] == pytest.approx(
        trusted.trades()["score"][0], abs=1e-13
    )
    del sys.modules["my_nets"]


@pytest.mark.parametrize(
    ("module", "settings", "message"),
    [
        (nn.Linear(3, 1), {}, r"fails on inputs of the shape \(7, 1\), which is \(batch, features\)"),
        (nn.Linear(1, 3), {}, r"gives the shape \(7, 3\)"),
        (nn.LSTM(1, 1), {"lookback": 2}, "gives a tuple"),
        (Applying(lambda x: x - x.mean()), {}, "depends on the others in its batch"),
        (Applying(lambda x: x + torch.randn_like(x)), {}, "is random in evaluation mode"),
        (with_zero_weights(Applying(lambda x: x - x.mean())), {}, "depends on the others in its batch"),
        (Applying(nn.functional.logsigmoid), {}, "is never positive"),
        (lambda: nn.Linear(1, 1), {"trained_until": "2021-05"}, "would start from random weights"),
        (nn.Linear, {"options": {"width": 1}}, "Cannot make Linear with the options"),
        (nn.Linear(1, 1), {"options": {"width": 1}}, "takes no options"),
        (np.ones(3), {}, "is not a torch.nn.Module"),
        (nn.Linear(1, 1), {"weights": __file__}, "weights needs trained_until"),
        (nn.Linear(1, 1), {"weights": __file__, "trained_until": "2021-05"}, "must be a safetensors file"),
        (nn.Linear(1, 1), {"weights": "missing", "trained_until": "2021-05"}, "Cannot read the weights"),
        (nn.Linear(1, 1), {"epoch": 3}, "Did you mean 'epochs'"),
        (nn.Linear(1, 1), {"target": "price"}, "target"),
    ],
)
def test_a_module_that_cannot_trade_is_refused(module, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        backtest(tmp_path, provider=TorchProvider(module, ["RSI_7"], **settings), **JUNE)
