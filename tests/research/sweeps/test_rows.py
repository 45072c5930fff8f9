"""A row is what the backtest of its settings gives, however much was shared on the way."""

import math
from statistics import fmean, stdev

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whybt
from tests.markets import QUICK, as_frame, random_candles
from whybt.engine.plan import Plan
from whybt.explainers.hooks import ExplainSettings
from whybt.research.sweeps.sharing import fit_keys, settings_in
from whybt.signals import notears

VALUES = {
    "account.fee": [0.0, 0.004],
    "account.slippage": [0.0, 0.003],
    "rule.entry": [0.5, 0.56],
    "rule.exit": [0.44, 0.5],
    "filter.edges": [[], ["-RSI_7", "Volume"], ["auto"]],
    "filter.match": ["all", "any"],
    "filter.edge_threshold": [0.0, 0.1],
    "walk_forward.train": ["2 months", "10 weeks"],
    "walk_forward.refit": ["3 weeks", "2 months"],
    "model.alpha_min": [0.03, 0.001],
    "data.timeframe": ["4h", "8h"],
    "stops.stop_loss": [None, 0.01],
    "sizing.target_volatility": [None, 0.3],
    "guards.max_drawdown": [None, 0.05],
    "account.lot_step": [0.0, 30.0],
}


@pytest.fixture(scope="module", autouse=True)
def _no_explainers():
    """They change no figure, and would take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ExplainSettings, "explainers", lambda *given, **options: {})
        yield


def assert_rows_equal_backtests(found, folder, data, config=None, overrides=()):
    summary = found.summary()
    assert found.trials.done
    for row in (each for each in summary["rows"] if each["status"] == "done"):
        given = found.trials.trial(row["row"]).settings
        months = found.config(row["row"]).data
        run = whybt.backtest(
            whybt.load_config(config, overrides, given),
            data=data[row["symbol"]] if isinstance(data, dict) else data,
            start=months.start,
            end=months.end,
            out=folder / f"backtest-{row['row']}",
        ).summary()
        series = found.returns()[row["row"]]
        assert (run["start"], run["end"]) == (summary["start"], summary["end"])
        assert list(series.index.astype(str)) == [month["month"] for month in run["months"]]
        active = run["trials"]["with_filter"]
        assert row["active_months"] == active["months"]
        if summary["measure"] == "account":
            assert row["total_return"] == run["account"]["return"] == pytest.approx((1 + series).prod() - 1)
            for key in ("sharpe", "max_drawdown", "exposure", "round_trips"):
                assert row[key] == run["account"][key]
            continue
        assert list(series) == [month["filtered_return"] for month in run["months"]]
        assert row["round_trips"] == sum(month["filtered_round_trips"] for month in run["months"])
        assert row["mean_return_all_months"] == pytest.approx(active["mean_return_all_months"])
        assert row["mean_return_active"] == pytest.approx(active["mean_return"])
        assert row["buy_and_hold_active"] == pytest.approx(active["buy_and_hold"])
        assert row["buy_and_hold_all_months"] == pytest.approx(
            run["trials"]["without_filter"]["buy_and_hold"]
        )
        assert row["sharpe"] == pytest.approx(
            fmean(series) / stdev(series) * math.sqrt(12) if series.any() else None
        )


@settings(max_examples=8)
@given(st.lists(st.sampled_from(list(VALUES)), min_size=2, max_size=2, unique=True), st.integers(0, 99))
def test_every_row_equals_its_backtest(tmp_path_factory, keys, seed):
    folder, frame = (
        tmp_path_factory.mktemp("sweep"),
        as_frame(random_candles(seed, 1500, gaps=3, reversal=0.2)),
    )
    vary = {key: VALUES[key] for key in keys}
    found = whybt.sweep(data=frame, vary=vary, overrides=QUICK, out=folder, workers=1)
    assert len(found.trials.done) == math.prod(map(len, vary.values()))
    assert_rows_equal_backtests(found, folder, frame, overrides=QUICK)


def test_costs_and_rules_choose_among_alphas_that_are_solved_once(market, tmp_path, monkeypatch):
    paths, solve = [], notears.logistic_path
    monkeypatch.setattr(notears, "logistic_path", lambda *given: paths.append(len(given[2])) or solve(*given))
    vary = {"account.fee": [0, 0.02], "rule.entry": [0.5, 0.56], "filter.edges": [[], "RSI_7"]}
    found = whybt.sweep(data=market, vary=vary, overrides=QUICK, out=tmp_path, workers=1)

    assert paths.count(8) == len(found.trials.months)
    assert found.work["fitted"] == 4
    assert_rows_equal_backtests(found, tmp_path, market, overrides=QUICK)
    alphas = {tuple(whybt.Run(tmp_path / f"backtest-{row}").months()["alpha"]) for row in range(1, 9)}
    assert len(alphas) > 1


def test_a_filter_that_chooses_its_edge_or_asks_for_stability(market, tmp_path):
    base = [*QUICK, "filter.edges=auto", "filter.select_every=1", "filter.select_after=2"]
    vary = {"filter.min_stability": [None, 0.7], "account.fee": [0, 0.01]}
    found = whybt.sweep(data=market, vary=vary, overrides=base, out=tmp_path, workers=1)
    assert found.rows()["active_months"].min() < len(found.trials.months)
    assert_rows_equal_backtests(found, tmp_path, market, overrides=base)


@pytest.mark.parametrize("edges", ["Open,auto", "auto,Open"])
def test_a_fixed_filter_beside_a_base_config_that_chooses(market, tmp_path, edges):
    base = [*QUICK, "filter.edges=auto"]
    found = whybt.sweep(data=market, vary=f"filter.edges={edges}", overrides=base, out=tmp_path, workers=1)
    assert found.work["fitted"] == 2
    assert_rows_equal_backtests(found, tmp_path, market, overrides=base)


def test_a_whole_number_is_not_its_fraction(market, tmp_path):
    """To a tree, max_features=1 is one feature and 1.0 is all."""
    options = {"max_features": 1.0, "max_depth": 3, "random_state": 0}
    model = {"provider": "sklearn", "estimator": "sklearn.tree:DecisionTreeClassifier", "options": options}
    base = {"model": model, "walk_forward.train": "2 months", "filter.edges": []}
    found = whybt.sweep(
        data=market, vary="model.options.max_features=1,1.0", overrides=base, out=tmp_path, workers=1
    )
    assert found.trials.tried == found.rows()["total_return"].nunique() == 2


@pytest.mark.parametrize(("validates", "walks"), [(False, 1), (True, 4)])
def test_an_own_provider_is_fitted_for_each_cost_only_if_it_asks(
    own_config, market, tmp_path, fits, validates, walks
):
    vary = {"account.fee": [0, 0.03], "rule.entry": [0.5, 0.51], "stops.stop_loss": [None, 0.01]}
    base = {"model.options.validates": validates}
    found = whybt.sweep(own_config, data=market, vary=vary, overrides=base, out=tmp_path, workers=1)
    assert len(fits()) == walks * len(found.trials.months)
    assert found.summary()["measure"] == "account"
    assert_rows_equal_backtests(found, tmp_path, market, own_config, base)


def test_a_filter_adds_a_graph_to_a_model_without_edges(own_config, market, tmp_path):
    vary = {"filter.edges": [[], "Open", "Volume"], "account.fee": [0, 0.01]}
    found = whybt.sweep(own_config, data=market, vary=vary, out=tmp_path, workers=1)
    assert found.work["fitted"] == 1 + 2
    assert_rows_equal_backtests(found, tmp_path, market, own_config)


def test_a_setting_that_nobody_listed_counts_as_changing_the_model():
    plan = Plan.of(whybt.Config())
    known = dict(settings_in(plan.config.model_dump()))
    keys = "stops.stop_loss", "stops.new", "account.new", "rule.new"
    families = [fit_keys(plan, known | {key: "1"})[0] for key in keys]
    assert families[0] == fit_keys(plan, known)[0]
    assert len(set(families)) == 4


def test_symbols_and_windows_are_scored_on_the_months_that_all_have(tmp_path):
    data = {"ABC/USDT": as_frame(random_candles(1, 1500)), "XYZ/USDT": as_frame(random_candles(2, 1400))}
    vary = {"walk_forward.train": "2:3months"}
    found = whybt.sweep(data=data, vary=vary, overrides=QUICK, out=tmp_path, workers=1)
    summary = found.summary()
    assert (summary["start"], summary["end"]) == ("2021-07-01T00:00:00Z", "2021-08-22T08:00:00Z")
    assert "walk_forward.train=3 months" in summary["start_set_by"]
    assert sorted(found.rows()["symbol"]) == ["ABC/USDT"] * 2 + ["XYZ/USDT"] * 2
    assert_rows_equal_backtests(found, tmp_path, data, overrides=QUICK)


def test_a_table_is_left_out_of_the_rows_that_do_not_read_it(market, tmp_path):
    days = np.arange("2020-12-01", "2021-10-01", dtype="datetime64[D]")
    lines = (
        f"{day},{value}" for day, value in zip(days, np.random.default_rng(0).random(len(days)), strict=True)
    )
    (table := tmp_path / "mood.csv").write_text("\n".join(["date,fear", *lines]))
    base = [*QUICK, f"data.tables.mood={{file = '{table}', lag = '1 day'}}"]
    options = {"data": market, "overrides": base, "workers": 1}

    found = whybt.sweep(vary=["model.features=[Open,ATR],[Open,mood.fear]"], out=tmp_path / "both", **options)

    for row, last in ((1, "ATR"), (2, "mood.fear")):
        months = found.rerun(row).summary()["months"]
        assert list(months[0]["weights"]) == ["Open", last]
        assert [each["filtered_return"] for each in months] == list(found.returns()[row])
    with pytest.raises(whybt.InputError, match="No row has a feature that reads the table mood"):
        whybt.sweep(vary=["account.fee=0,0.001"], out=tmp_path / "none", **options)


def test_a_provider_object(own_config, market, tmp_path):
    provider = Plan.of(whybt.load_config(own_config)).panel.signal
    base = ["walk_forward.train=2 months", "filter.edges=[]"]
    found = whybt.sweep(
        data=market, vary=["rule.entry=0.5,0.52"], overrides=base, provider=provider, out=tmp_path
    )
    assert list(found.rerun(2).months()["filtered_return"]) == list(found.returns()[2])
    with pytest.raises(whybt.InputError, match="pass it as provider="):
        whybt.Sweep(tmp_path).rerun(1)
