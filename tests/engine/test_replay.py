import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whybt
from tests.markets import QUICK, as_frame, candles_at, random_candles
from whybt.ledger.records import StoredModel
from whybt.signals.catalogue import OPEN_FILTER_FEATURES as FEATURES


def test_all_60_months_match_the_independent_reference(btc_run, shared):
    ours, reference = btc_run.months(), pd.read_csv(shared / "reference/btc_4h_monthly.csv")
    assert ours.month.tolist() == reference.month.tolist()
    assert len(ours) == 60
    assert ours.round_trips.tolist() == reference.round_trips.tolist()
    assert ours.filter_open.tolist() == (reference.Open != 0).tolist()
    np.testing.assert_allclose(ours.alpha, reference.alpha, rtol=1e-7)
    for column in ("return", "accuracy", "buy_and_hold"):
        np.testing.assert_allclose(ours[column], reference[column], rtol=0, atol=1e-6)
    weights = pd.DataFrame(ours.weights.tolist())
    np.testing.assert_allclose(weights, reference[list(FEATURES)], rtol=0, atol=1e-5)
    assert (weights == 0).equals(reference[list(FEATURES)] == 0)


def test_every_real_trade_is_explained_and_none_is_held_through_a_closed_filter(btc_run):
    trades, decisions = btc_run.trades(), btc_run.decisions()
    assert trades[["shap", "what_if", "edges"]].notna().all(axis=None)
    assert trades.decided_at.tolist() == decisions.query("action != 'hold'").decided_at.tolist()
    position = decisions.action.map({"buy": 1, "sell": -1, "hold": 0}).cumsum()
    assert set(position) == {0, 1}
    assert not position[~decisions.filter_open].any()


VARIANTS = [
    [],
    ["filter.edges=[]", "walk_forward.refit=10 days", "walk_forward.validation=1 week"],
    ["model.search=tpe", "model.trials=3", "filter.edges=RSI_7", "account.lot_step=0.1"],
]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(960, 1250), st.sampled_from(VARIANTS))
def test_changing_or_cutting_off_the_future_changes_no_earlier_decision(tmp_path_factory, seed, cut, variant):
    market = as_frame(random_candles(seed, count=1300, gaps=20))
    other = as_frame(random_candles(seed + 1, count=1300, price=300.0)).set_axis(market.index)
    whole, changed, shorter = (
        whybt.backtest(data=data, overrides=[*QUICK, *variant], out=tmp_path_factory.mktemp("run"))
        for data in (market, pd.concat([market[:cut], other[cut:]]), market[:cut])
    )
    last_close = market.index[cut - 1] + pd.Timedelta(hours=4)

    def until(frame, column, inclusive):
        return rows(frame[frame[column].le(last_close) if inclusive else frame[column].lt(last_close)])

    def rows(frame):
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    assert until(whole.decisions(), "decided_at", True) == until(changed.decisions(), "decided_at", True)
    assert until(whole.decisions(), "decided_at", False) == rows(shorter.decisions()) != []
    for run in (changed, shorter):
        assert until(whole.trades(), "filled_at", False) == until(run.trades(), "filled_at", False)
    assert not whole.decisions().equals(changed.decisions())


def test_a_gap_over_a_refit_leaks_no_label(tmp_path):
    market = as_frame(random_candles(0, count=1300))
    market = pd.concat([market[:"2021-06-29"], market["2021-07-03":]])
    changed = pd.concat([market[:"2021-06-29"], market["2021-07-03":] * 2])
    first, second = (
        whybt.backtest(data=data, overrides=QUICK, start="2021-07", end="2021-07", out=tmp_path / name)
        for name, data in (("a", market), ("b", changed))
    )
    assert first.ledger.read(StoredModel) == second.ledger.read(StoredModel)


def test_a_later_start_uses_the_same_models(small_file, small_run, tmp_path):
    part = whybt.backtest(
        data=small_file, overrides=QUICK, start="2021-08-10", end="2021-09-05", out=tmp_path
    )
    scores = part.decisions().set_index("decided_at").score
    assert [str(time) for time in scores.index[[0, -1]]] == [
        "2021-08-10 00:00:00+00:00",
        "2021-09-05 20:00:00+00:00",
    ]
    assert scores.equals(small_run.decisions().set_index("decided_at").score[scores.index])
    assert not part.months().whole_month.any()


def test_history_start_is_where_the_indicators_begin(small_file, tmp_path):
    frame = pd.read_csv(small_file, dtype=str).set_index("time")
    frame[frame.index >= "2021-02"].to_csv(tmp_path / "ABCUSDT.csv")
    cut = whybt.backtest(data=tmp_path / "ABCUSDT.csv", overrides=QUICK, out=tmp_path / "a")
    told = whybt.backtest(
        data=small_file, overrides=[*QUICK, "data.history_start=2021-02"], out=tmp_path / "b"
    )
    assert told.decisions().equals(cut.decisions())


def test_a_flat_market_gives_no_trade_and_no_error(small_run, tmp_path):
    run = whybt.backtest(data=as_frame(candles_at([0.1] * 1200)), overrides=QUICK, out=tmp_path)
    assert run.trades().empty
    assert run.trades().columns.equals(small_run.trades().columns)
    assert run.summary()["account"]["sharpe"] is None
    assert "No lower or higher close" in " ".join(str(run.explain(at="2021-07-02")).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2021-05"}, "Too little history.*Start on or after 2021-06-01"),
        ({"end": "2021-04"}, "Too little history.*2021-06-01"),
        ({"overrides": []}, "Too little history.*can trade at 2022-07-01"),
        ({"start": "2023-01"}, "The start, 2023-01, is outside the data. The data covers 2021-01-01"),
        ({"start": "2019-01"}, "The start, 2019-01, is outside the data"),
        ({"end": "2022-01"}, "The end, 2022-01, is outside the data"),
        ({"start": "2021-09", "end": "2021-08"}, "The start, 2021-09, is after the end"),
        ({"overrides": ["data.history_start=2020-01"]}, "history_start.*is outside the data"),
        ({"data": as_frame(random_candles(0, count=50))}, "Too little history"),
    ],
)
def test_unusable_ranges_are_refused_before_anything_is_written(options, message, small_file, tmp_path):
    with pytest.raises(whybt.InputError, match=message):
        whybt.backtest(**{"data": small_file, "overrides": QUICK, "out": tmp_path / "run"} | options)
    assert not list(tmp_path.iterdir())


def test_a_hole_where_training_should_be_is_named(tmp_path):
    market = as_frame(random_candles(0, count=1800))
    holed = pd.concat([market[:"2021-03-31"], market["2021-09-01":]])
    with pytest.raises(whybt.InputError, match="0 candles to train on from 2021-06-01"):
        whybt.backtest(data=holed, overrides=QUICK, start="2021-09", out=tmp_path)
