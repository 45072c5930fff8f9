"""Users' code, by import path and by entry point, and never imported for someone else's run."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.runs import assert_adds_up, assert_bands_hold, rehearsed
from tests.signals.test_combined import Windowed

MARKET = as_frame(random_candles(seed=1, count=1150, gaps=3, reversal=0.3))
CODE = """
from pathlib import Path
import whybt

Path("imported").touch()

@whybt.feature(group="Shape", window=1)
def body(candles):
    return candles.close / candles.open - 1

class Against(whybt.Model):
    def __init__(self, centre): self.centre = centre
    def score(self, inputs): return self.centre - inputs[:, 0]

class Contrarian(whybt.Provider):
    features, unit = [body, "RSI_7"], "margin"
    def __init__(self, shift): self.shift = shift
    def fit(self, training): return Against(training.both.inputs[:, 0].mean() + self.shift)

def volume(moment):
    return {"volume": moment.candles.volume[-1]}
"""
SHARED = '[walk_forward]\ntrain = "2 months"\n[data]\nfile = "ABCUSDT.csv"\nstart = "2021-07"\n[filter]\nedges = []\n'


def command(folder, *arguments):
    done = subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "run.py", *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def project(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/mine.py").write_text(CODE)
    MARKET.to_csv(tmp_path / "work/ABCUSDT.csv")
    return tmp_path / "work"


@pytest.mark.parametrize(
    "model", ['provider = "mine:Contrarian"\noptions = {shift = 0.001}', 'features = ["Open", "mine:body"]']
)
def test_a_runs_code_is_imported_only_on_request(model, project, cli, monkeypatch):
    (project / "own.toml").write_text(f'{SHARED}[plugins]\nexplainers = ["mine:volume"]\n[model]\n{model}\n')
    command(project.parent, "backtest", "work/own.toml", "--out", "work/run")
    assert (project.parent / "imported").exists()
    monkeypatch.chdir(project)
    monkeypatch.syspath_prepend(project)
    quiet = whybt.Run("run").decisions().query("action == 'hold'").decided_at.iloc[0].isoformat()
    for arguments in (["summary"], ["trades"], ["status"], ["export"], ["diff", "run"]):
        assert cli(arguments[0], "run", *arguments[1:]).code == 0
    assert cli("graph", "run", "--at", "2021-07").code == 2
    assert "--trust-code" in cli("explain", "run", "--at", quiet).out
    story = cli("explain", "run", 1).out
    assert "Shape" in story
    assert 'volume: {"volume":' in story
    assert not (project / "imported").exists()
    entry = json.loads(command(project, "explain", "run", "--at", quiet, "--trust-code", "--json"))
    assert entry["shap"]["base_value"] + sum(entry["shap"]["values"].values()) == pytest.approx(
        entry["score"]
    )
    assert entry["custom"].keys() == {"volume"}


def test_entry_points(project, tmp_path, monkeypatch):
    record = project / "mine-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[whybt.providers]\ncontrarian = mine:Contrarian\n[whybt.features]\nBody = mine:body\n"
        "[whybt.explainers]\ntraded = mine:volume\n"
    )
    (project / "own.toml").write_text(
        f'{SHARED}[plugins]\nexplainers = ["traded"]\n'
        '[model]\nprovider = "combined"\nmethod = "vote"\nweights = [1, 2]\n'
        'members = [{provider = "contrarian", options = {shift = 0}}, {features = ["Body"]}]'
    )
    with monkeypatch.context() as installed:
        installed.setenv("PYTHONPATH", str(project), prepend=":")
        command(tmp_path, "backtest", "work/own.toml", "--out", "run")
    # It is not installed in this process, and the run opens all the same.
    run = whybt.Run(tmp_path / "run")
    assert list(run.explain(1).shap().index) == ["body", "RSI_7", "Body"]
    assert "traded" in run.explain(1).entry["custom"]
    assert run.summary()["account"]["trades"]


def gappy(candles):
    return (candles.close.diff() / candles.close).where(candles.volume > 60)


def trend(candles):
    return candles.close / candles.close.ewm(span=20).mean()


@whybt.feature(window=11)
def swing(candles):
    return candles.close.pct_change().rolling(10).std()


def test_own_features_are_exact_in_bands_and_on_paper_and_may_be_missing(tmp_path):
    features = ",".join(f"{__name__}:{each.__name__}" for each in (gappy, trend, swing.formula))
    overrides = [*QUICK, "filter.edges=", f"model.features={features}"]
    replay, paper = rehearsed(tmp_path, MARKET, overrides=overrides, start="2021-06-29", end="2021-07-03")
    assert replay.diff(paper)["largest_score_difference"] == 0
    assert_adds_up(replay)
    assert_bands_hold(replay)
    entries = [replay.explain(at=time).entry["shap"] for time in replay.decisions().decided_at]
    assert [each["values"]["gappy"] for each in entries if each["inputs"]["gappy"] is None][
        :2
    ] == pytest.approx([0, 0], abs=1e-12)


@whybt.feature(window=6)
def off_vwap(candles):
    days = candles.index.date
    return candles.close / (
        (candles.close * candles.volume).groupby(days).cumsum() / candles.volume.groupby(days).cumsum()
    )


@whybt.feature(window=6)
def off_the_days_mean(candles):
    return candles.close / candles.close.rolling("1D").mean()


@pytest.mark.parametrize("name", ["off_vwap", "off_the_days_mean"])
def test_bands_are_right_for_a_feature_that_reads_the_time(name, tmp_path):
    overrides = [*QUICK, "filter.edges=", f"model.features={__name__}:{name}"]
    assert_bands_hold(
        whybt.backtest(data=MARKET, overrides=overrides, start="2021-07-01", end="2021-07-02", out=tmp_path)
    )


def test_other_code_than_the_runs_explains_nothing(tmp_path):
    run = whybt.backtest(
        data=MARKET, overrides=[QUICK[0], "filter.edges="], provider=Windowed(), end="2021-06", out=tmp_path
    )
    assert run.decisions().model.nunique() == 2
    quiet = run.decisions().query("action == 'hold'").decided_at.iloc[0].isoformat()
    entry = whybt.Run(tmp_path, provider=Broken(lambda inputs: inputs[:, 0, 0])).explain(at=quiet).entry
    assert (entry["shap"], "not those that made the run" in entry["not_recomputed"]) == (None, True)


class Broken(Windowed):
    def __init__(self, scores):
        self.model = type("Wrong", (whybt.Model,), {"score": lambda _, inputs: scores(inputs)})()

    def fit(self, training):
        return self.model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": "model.provider=notears"}, "Did you mean 'notears_linear'"),
        ({"overrides": "model.provider=nowhere:Thing"}, "Cannot import nowhere:Thing: ModuleNotFoundError"),
        ({"overrides": "model.provider=pathlib:PurePath"}, "is not a whybt.Provider"),
        ({"overrides": ["model.provider=math:pi", "model.options.a=1"]}, "Cannot make math:pi"),
        ({"overrides": "model.features=Open,math:pi"}, "is not a function"),
        ({"overrides": "model.features=Open,builtins:len"}, "must give one number for each"),
        ({"overrides": "model.features=Open,math:sqrt"}, "The feature sqrt failed: TypeError"),
        ({"overrides": "plugins.explainers=mine"}, "'mine' is not a known explainer"),
        ({"overrides": "plugins.explainers=math:pi"}, "is not a function of a whybt.Moment"),
        (
            {"provider": type("Now", (Windowed,), {"horizon": 0})()},
            "horizon must be a whole number, 1 or more",
        ),
        (
            {"overrides": QUICK[0], "provider": Broken(lambda _: 1 / 0)},
            "failed in test_plugins.py.*ZeroDivisionError",
        ),
        ({"overrides": "rule.min_return=0.01"}, "rule.min_return does not apply"),
        ({"overrides": "rule.entry=0.6", "provider": Windowed()}, "Use rule.min_return"),
        ({"overrides": "model.trials=3", "provider": Windowed()}, r"replaces the \[model\] section"),
        (
            {"overrides": QUICK[0], "provider": Broken(lambda inputs: inputs[:, 0])},
            r"gave the shape \(\d+, 1\)",
        ),
        ({"overrides": QUICK[0], "provider": Broken(lambda inputs: np.nan * inputs[:, 0, 0])}, "gave NaN"),
    ],
)
def test_mistakes_are_named(options, message, tmp_path):
    with pytest.raises(whybt.InputError, match=message):
        whybt.backtest(data=MARKET, out=tmp_path, **options)
