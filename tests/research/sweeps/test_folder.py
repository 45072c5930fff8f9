"""What a sweep's folder keeps, and what it refuses."""

import csv
import io
import json
import shutil
import sys
from types import ModuleType

import pandas as pd
import pytest

import whybt
from tests.markets import QUICK, as_frame, random_candles
from whybt.research.sweeps.store import writing
from whybt.research.sweeps.trials import read_trials


@pytest.fixture
def sweep(market, tmp_path):
    def run(*vary, **options):
        defaults = {"data": market, "overrides": QUICK, "out": tmp_path / "sweep", "workers": 1}
        return whybt.sweep(vary=vary, **defaults | options)

    return run


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("acount.fee=0,0.001", r"Did you mean 'account'"),
        ("account.fees=0,0.001", r"Did you mean 'fee'"),
        ("account.fee=0,0.1", "would be 10% a side"),
        ("rule.entry=0.5,high", "rule.entry: 'high'"),
        ("filter.edges=Open,Opn", "Did you mean 'Open'"),
        ("model.features=Open,[Open,nowhere:mine]", "Cannot import nowhere:mine"),
        ("rule.min_return=0,0.01", "does not apply"),
        ("rule.exit=0.6,0.7", "No combination"),
        ("walk_forward.train=50months,60months", "Too little history"),
        ("data.timeframe=4h,1h", "1h"),
        ("data.symbol=ABC/USDT,XYZ/USDT", "only for downloads"),
    ],
)
def test_mistakes_are_refused_before_any_work(sweep, tmp_path, vary, cause):
    with pytest.raises(whybt.InputError, match=cause):
        sweep(vary)
    assert not (tmp_path / "sweep").exists()


@pytest.mark.parametrize(
    ("options", "cause"), [({"seed": 1}, "needs --trials"), ({"trials": 2001}, "1 to 2,000")]
)
def test_options_that_are_refused(sweep, options, cause):
    with pytest.raises(whybt.InputError, match=cause):
        sweep("account.fee=0,0.001", **options)


def test_invalid_and_failed_rows_are_kept_and_counted(sweep, own_config, fits):
    vary = "model.options.gain=1,13", "rule.exit=0.5,0.6", "walk_forward.train=2months,50months"
    found = sweep(*vary, config=own_config, overrides=())
    rows = found.rows().sort_index()
    assert list(rows["status"]) == [
        "done",
        "failed",
        "invalid",
        "invalid",
        "failed",
        "failed",
        "invalid",
        "invalid",
    ]
    assert "Too little history" in rows["error"][2]
    assert "exit (0.6) is above entry" in rows["error"][3]
    assert "own.py" in rows["error"][5]
    assert "ZeroDivisionError" in str(found)
    assert (found.trials.tried, found.trials.returns.shape) == (8, (1, len(found.trials.months)))
    with pytest.raises(whybt.InputError, match="not a valid config"):
        found.rerun(3)
    assert sweep(*vary, config=own_config, overrides=()).work["scored"] == 3


def test_a_wider_grid_keeps_the_earlier_rows(sweep):
    first = sweep("account.fee=0,0.001").rows()
    wider = sweep("account.fee=0.002,0.001", "rule.entry=0.5,0.52")
    assert wider.work["scored"] == 3
    assert wider.trials.tried == 5
    pd.testing.assert_frame_equal(wider.rows().loc[first.index, first.columns], first)
    assert wider.rows()["rule.entry"][1] == 0.5
    assert sweep("account.fee=0,0.001").work == {"scored": 0, "scored_again": 0, "fitted": 0}


@pytest.mark.parametrize("added", ["walk_forward.train=2:3months", "stops.stop_loss=none,0.01"])
def test_earlier_rows_are_scored_again_on_new_terms(sweep, tmp_path, added):
    before = sweep("account.fee=0,0.001")
    wider = sweep(added, "account.fee=0,0.001")
    assert wider.trials.terms != before.trials.terms
    assert wider.work["scored_again"] == 2
    pd.testing.assert_frame_equal(
        wider.returns(), sweep(added, "account.fee=0,0.001", out=tmp_path / "new").returns()
    )
    assert sweep("account.fee=0.002,0.003").trials.terms == wider.trials.terms


def test_a_symbol_can_be_added_without_the_earlier_ones_file(sweep, market, tmp_path):
    copy = shutil.copy(market, tmp_path)
    sweep("account.fee=0,0.001", data=copy)
    (tmp_path / market.name).unlink()
    found = sweep("account.fee=0,0.001", data={"XYZ/USDT": as_frame(random_candles(5, 1300))})
    assert (found.work["scored_again"], len(found.trials.done)) == (2, 4)
    assert list(found.rerun(1).months()["filtered_return"]) == list(found.returns()[1])


def test_other_data_or_another_base_config_is_refused(sweep, market, tmp_path):
    before = sweep("account.fee=0,0.001").summary()["rows"]
    edited = pd.read_csv(market)
    edited.loc[700, "volume"] += 1
    edited.to_csv(tmp_path / market.name, index=False)
    for options, cause in (
        ({"data": tmp_path / market.name}, "other data for ABC/USDT"),
        ({"overrides": [*QUICK, "rule.entry=0.6"]}, "rule.entry is 0.5 there, and 0.6 here"),
        ({"start": "2021-07"}, "data.start is none there"),
    ):
        with pytest.raises(whybt.InputError, match=cause):
            sweep("account.fee=0,0.002", **options)
    assert whybt.Sweep(tmp_path / "sweep").summary()["rows"] == before
    assert sweep("account.fee=0,0.001", data=shutil.copy(market, tmp_path)).work["scored"] == 0


def test_edited_code_is_refused_and_a_rerun_needs_trust(sweep, own_config, tmp_path):
    found = sweep("account.fee=0,0.001", config=own_config, overrides=())
    with pytest.raises(whybt.InputError, match="--trust-code"):
        whybt.Sweep(tmp_path / "sweep").rerun(1)
    own_config.with_name("own_helper.py").write_text("SPAN = 2\n")
    with pytest.raises(whybt.InputError, match=r"own_helper\.py has changed"):
        sweep("account.fee=0,0.002", config=own_config, overrides=())
    with pytest.raises(whybt.InputError, match=r"own_helper\.py has changed"):
        found.rerun(1)


SCRIPT = """
import whybt

GAIN, fits = 20, 0

def swing(candles, span=1):
    return candles["close"].pct_change(span)

class Lean(whybt.Model):
    def score(self, inputs):
        return -GAIN * inputs[:, 0]

class Leaning(whybt.Provider):
    features = [swing]

    def fit(self, training):
        global fits
        fits += 1
        return Lean()
"""


@pytest.mark.parametrize("as_object", [True, False])
def test_edits_in_a_script_or_notebook_are_refused(sweep, monkeypatch, as_object):
    def run(source):
        monkeypatch.setitem(sys.modules, "__main__", script := ModuleType("__main__"))
        exec(source, vars(script))
        base = ["walk_forward.train=2 months", "filter.edges=[]"]
        if as_object:
            return sweep("account.fee=0,0.001", overrides=base, provider=script.Leaning())
        return sweep("account.fee=0,0.001", overrides=[*base, "model.provider=__main__:Leaning"])

    assert run(SCRIPT).work["scored"] == 2
    harmless = SCRIPT.replace("GAIN, fits = 20, 0", "# A note.\ndef plot(): ...\nGAIN, fits = 20, 7")
    assert run(harmless).work["scored"] == 0
    for edit in (("-GAIN", "GAIN"), ("= 20", "= 30"), ("span=1", "span=2"), ('"close"', '"open"')):
        with pytest.raises(whybt.InputError, match="has changed since the sweep"):
            run(SCRIPT.replace(*edit))


def test_code_that_only_the_folder_names_is_not_imported(sweep, own_config, cli, tmp_path):
    options = {"overrides": [*QUICK, f"plugins.folder={own_config.parent}", "filter.edges=[]"]}
    sweep(own := "model.features=own:swing,Open", **options)
    del sys.modules["own"]

    assert cli("rows", tmp_path / "sweep", "--csv").code == 0
    assert "--trust-code" in cli("rerun", tmp_path / "sweep", 1).err
    shorter = sweep("walk_forward.train=3months", **options)

    assert "own" not in sys.modules
    assert list(shorter.rows().sort_index()["status"]) == ["stale", "done", "done"]
    assert shorter.trials.tried == len(sweep(own, **options).trials.done) == 3


def test_one_sweep_at_a_time_and_readers_beside_it(sweep, tmp_path):
    sweep("account.fee=0,0.001")
    with writing(tmp_path / "sweep"):
        with pytest.raises(whybt.InputError, match="Another sweep is running"):
            sweep("account.fee=0,0.002")
        assert read_trials(tmp_path / "sweep").tried == 2


def test_a_search_is_seeded_goes_on_and_learns(sweep, own_config, tmp_path, fits):
    options = {"config": own_config, "overrides": ()}
    vary = "account.fee=0.0:0.02", "rule.exit=0.45:0.55"
    whole = sweep(*vary, trials=48, out=tmp_path / "whole", **options).rows().sort_index()
    assert len(fits()) == len(read_trials(tmp_path / "whole").months)

    sweep(*vary, trials=19, **options)
    pd.testing.assert_frame_equal(sweep(*vary, trials=48, **options).rows().sort_index(), whole)

    assert whole["account.fee"][-16:].median() < whole["account.fee"][:16].median()
    assert 0 < (whole["status"] == "invalid").sum() < 24
    other = sweep(*vary, trials=8, seed=1, by="sharpe", **options)
    assert other.trials.tried == 56
    assert other.trials.ranked() == other.trials.ranked("sharpe") != other.trials.ranked("total_return")


def test_the_commands(cli, market):
    command = ["sweep", "--data", market, *(f"--set={each}" for each in QUICK)]
    command += ["--vary", "filter.edges=-RSI_7,[Open,ATR],[]", "--vary", "rule.exit=0.5,0.6"]

    code, text, _ = cli(*command)
    found = json.loads(cli("rows", "runs/sweep", "--json", "--by", "sharpe").out)
    table = list(csv.DictReader(io.StringIO(cli(*command, "--csv").out)))

    assert code == 0
    assert "best of 6 tried, chosen in hindsight" in text
    assert "whybt robustness --sweep runs/sweep" in text
    assert "Invalid, row 2 and 2 more: rule: exit (0.6) is above" in text
    sharpe = [row["sharpe"] or 0 for row in found["rows"][:3]]
    assert sharpe == sorted(sharpe, reverse=True)
    assert {row["filter.edges"] for row in table} == {"'-RSI_7", "[Open,ATR]", "[]"}
    rerun = json.loads(cli("rerun", "runs/sweep", table[0]["row"], "--json").out)
    mean = rerun["trials"]["with_filter"]["mean_return_all_months"]
    assert mean == pytest.approx(float(table[0]["mean_return_all_months"]))
    assert cli("verify", rerun["run"]).code == 0
    assert "Trade 1:" in cli("explain", rerun["run"], 1).out
    for wrong in (
        ["rerun", "runs/sweep", 7],
        ["rows", "runs"],
        ["rows", "runs/sweep", "--by", "luck"],
        command[:3],
    ):
        assert cli(*wrong).code == 2


def test_a_synthetic_market_is_labelled(sweep):
    found = sweep("account.fee=0,0.001", data=whybt.demo_candles(), end="2001-08")
    assert str(found).startswith("SYNTHETIC")
    assert found.rows()["synthetic"].all()
    assert found.rerun(1).summary()["synthetic"]
