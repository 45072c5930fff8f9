from pathlib import Path

import numpy as np
import pytest

import whybt
from tests.markets import as_frame, random_candles
from tests.paper.stage import ACTIVE, Stage, candle
from tests.runs import assert_verifies
from tests.tables import BOOSTED, daily_table
from whybt.ledger.records import Event
from whybt.market.joining import joined
from whybt.market.settings import DataSettings

CANDLES = random_candles(seed=1, count=1100, reversal=0.2)
TABLE = daily_table(CANDLES, ["TxCnt", "HashRate"])


def test_boosted_trees_on_onchain_metrics_decide_on_paper_as_in_replay(cli):
    as_frame(CANDLES).to_csv("ABCUSDT.csv")
    TABLE.drop(TABLE.index[[155, 156]]).to_csv("abc.csv")
    settings = (
        *BOOSTED,
        "walk_forward.refit=1 day",
        "data.onchain=abc.csv",
        "model.features=close_pct,blockchain",
    )
    options = [f"--set={each}" for each in settings]
    assert cli("backtest", "--data=ABCUSDT.csv", *options, "--start=2021-05-20", "--out=replay").code == 0
    assert (
        cli(
            "paper",
            "--rehearse=ABCUSDT.csv",
            *options,
            "--start=2021-05-27",
            "--end=2021-06-08",
            "--out=paper",
        ).code
        == 0
    )
    found = whybt.Run("replay").diff("paper")
    assert (found["decisions"], found["models"], found["largest_score_difference"]) == (78, 13, 0)
    assert "Blockchain" in whybt.Run("paper").explain(1).entry["shap"]["categories"]
    Path("abc.csv").unlink()
    assert_verifies(whybt.Run("replay"))
    assert_verifies(whybt.Run("paper"), refit=True)


@pytest.fixture
def path(tmp_path):
    TABLE[:"2021-05-30"].to_csv(tmp_path / "abc.csv")
    return tmp_path / "abc.csv"


@pytest.fixture
def stage(path, tmp_path):
    settings = (*ACTIVE, f"data.onchain={path}", "model.features=close_pct,onchain.TxCnt")
    with Stage(tmp_path / "run", settings, joined(CANDLES, DataSettings(onchain=str(path)))[0]) as made:
        yield made


def used(run):
    return run.ledger.candles().outside.column("onchain.TxCnt")


def faults(stage):
    return [event.detail for event in stage.read(Event) if event.kind == "outside"]


def test_new_rows_are_picked_up_and_a_revision_changes_no_past_decision(stage, path):
    stage.at(candle(3, 5), lambda: TABLE[:"2021-05-31"].to_csv(path))
    run = stage.run_until(candle(7, 5))
    assert used(run)[-8:].tolist() == [TABLE["TxCnt"]["2021-05-30"]] * 6 + [TABLE["TxCnt"]["2021-05-31"]] * 2
    before, explained = used(run), run.explain(at="2021-06-01T08:00").entry
    (2 * TABLE).to_csv(path)
    run = stage.run_until(candle(9, 5))
    np.testing.assert_array_equal(used(run), [*before, *[2 * TABLE["TxCnt"]["2021-05-31"]] * 2])
    assert run.explain(at="2021-06-01T08:00").entry == explained
    assert not faults(stage)
    assert_verifies(run, refit=True)


def test_a_table_that_is_not_kept_up_is_flagged_until_it_is(stage, path):
    run = stage.run_until(candle(7, 5))
    stale = "The table onchain is stale: its newest row was published at 2021-06-01 00:00."
    assert faults(stage) == [stale]
    assert stale in run.status()["problems"]
    assert run.explain(at="2021-06-02T04:00").entry["shap"]["stale"] == {"onchain": "2021-06-01T00:00:00Z"}
    TABLE.to_csv(path)
    assert stale not in stage.run_until(candle(9, 5)).status()["problems"]
    assert faults(stage) == [stale, None]


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda path: path.unlink(), "cannot be read"),
        (lambda path: path.write_text(path.read_text() + "2021-05-31,12"), "cannot be read"),
        (lambda path: TABLE[:"2021-04"].to_csv(path), None),
        (lambda path: TABLE[["TxCnt"]].to_csv(path), "no longer has onchain.HashRate"),
    ],
)
def test_a_damaged_file_stops_no_trading_and_loses_no_value(stage, path, damage, fault):
    stage.at(candle(1, 5), lambda: damage(path))
    run = stage.run_until(candle(4, 5))
    assert len(run.decisions()) == 5
    assert used(run)[-5:].tolist() == [TABLE["TxCnt"]["2021-05-30"]] * 5
    assert [fault in each and str(path.parent) not in each for each in faults(stage)] == [True] * bool(fault)
