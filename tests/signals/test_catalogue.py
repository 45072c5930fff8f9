import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import STL

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.tables import BOOSTED, daily_table
from whybt.market.joining import joined
from whybt.market.settings import DataSettings
from whybt.signals.catalogue import CATEGORIES, FEATURES, OPEN_FILTER_FEATURES
from whybt.signals.catalogue.market import stl_residuals
from whybt.signals.catalogue.outside import METRICS, outside_feature
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.lookahead import look_ahead
from whybt.signals.table import FeatureTable, GrowingTable

ALL = FeatureSet(["all"])


@pytest.fixture(scope="module")
def candles(tmp_path_factory):
    """With gaps, a spell with no trade at all, and every on-chain metric."""
    found = random_candles(seed=4, count=420, gaps=5)
    quiet = (np.arange(len(found)) >= 300) & (np.arange(len(found)) < 335)
    prices = {name: np.where(quiet, 100.0, column) for name, column in found.columns.items()}
    found = replace(found, **prices | {"volume": np.where(quiet, 0, found.volume)})
    path = tmp_path_factory.mktemp("tables") / "abc.csv"
    daily_table(found, METRICS).to_csv(path)
    return joined(found, DataSettings(onchain=str(path)))[0]


def test_the_papers_18_subcategories_all_have_described_features():
    assert [len(each) for each in CATEGORIES.values()] == [5, 4, 9]
    places = {(each.category, each.subcategory) for each in FEATURES.values()}
    assert places == {(category, each) for category, members in CATEGORIES.items() for each in members}
    assert len({each.description for each in FEATURES.values()}) == len(FEATURES)
    assert len(OPEN_FILTER_FEATURES) == 20


@pytest.mark.parametrize(
    ("metric", "subcategory"),
    [
        ("AdrBalNtv10KCnt", "Addresses"),
        ("SplyAct4yr_pct", "Supply"),
        ("SplyExNtv", "Exchange"),
        ("SplyExpFut10yr", "Supply"),
    ],
)
def test_any_coin_metrics_column_finds_its_subcategory(metric, subcategory):
    assert outside_feature(f"onchain.{metric}").subcategory == subcategory


def test_every_feature_is_the_same_to_the_bit_in_bulk_and_candle_by_candle(candles):
    bulk = FeatureTable.of(ALL, candles)
    growing = GrowingTable(FeatureTable.of(ALL, candles[: bulk.warm_up + 1]))
    for row in range(bulk.warm_up + 1, len(candles)):
        growing.extend(candles[row : row + 1])
    np.testing.assert_array_equal(growing.table.values, bulk.values)


@pytest.mark.parametrize(
    "name", ["rema_20_50_pct", "adi_pct", "close_resid", "volume_pct_lag10", "trix_15", "stoch_d"]
)
def test_a_feature_alone_is_warm_exactly_after_its_warm_up(candles, name):
    table = FeatureTable.of(FeatureSet([name]), candles)
    assert np.isnan(table.values[: table.warm_up + 1, 0]).tolist() == [True] * table.warm_up + [False]
    first = FeatureStream(table.features).peek(
        candles[: table.warm_up + 1], candles[[table.warm_up + 1]], (name,)
    )
    assert first == table.values[table.warm_up + 1]


def test_only_features_that_say_so_can_be_missing(candles):
    table = FeatureTable.of(ALL, candles)
    missing = {
        name
        for name, column in zip(ALL.names, table.values[table.warm_up :].T, strict=True)
        if not np.isfinite(column).all()
    }
    assert "volume_pct" in missing
    assert not [name for name in missing if FEATURES[name].complete]
    assert not np.isinf(table.values).any()


def test_other_closes_are_peeked_as_if_they_had_happened(candles):
    closes = candles.close[-1] * np.array([0.9, 1.0, 1.07])
    copies = candles[np.full(3, -1)]
    others = replace(
        copies, close=closes, high=np.maximum(copies.high, closes), low=np.minimum(copies.low, closes)
    )
    expected = [ALL.compute(candles[:-1].followed_by(others[row : row + 1]))[0][-1] for row in range(3)]
    np.testing.assert_array_equal(FeatureStream(ALL).peek(candles[:-1], others, ALL.names), expected)


def test_formulas_equal_their_plain_definitions(candles):
    o, h, low, c, v = (column for _, column in as_frame(candles[:300]).iloc[:, :5].items())
    adi = (((c - low) - (h - c)) / (h - low) * v).cumsum()
    expected = {
        "close_pct": c.pct_change(),
        "volume_pct_lag8": v.pct_change().shift(8),
        "high_lag2": h.shift(2),
        "close_volatility_7": c.pct_change().rolling(7).std(ddof=0),
        "close_open_pct_d30": c / o.shift(29) - 1,
        "high_low_dist_pct_d7": h.rolling(7).max() / low.rolling(7).min() - 1,
        "low_close_dist_pct": low / c - 1,
        "upper_shadow_pct": (h - np.maximum(o, c)) / c,
        "lower_shadow_pct": (np.minimum(o, c) - low) / c,
        "rsma_8_15_pct": (c.rolling(8).mean() / c.rolling(15).mean()).pct_change(),
        "adi_pct": adi.diff() / adi.shift().abs(),
        "roc_10": 100 * c.pct_change(10),
    }
    np.testing.assert_allclose(
        FeatureSet(expected).compute(candles[:300])[0], pd.DataFrame(expected), rtol=1e-8, atol=1e-12
    )


def test_spline_features_are_a_cubics_derivatives(candles):
    x = np.arange(len(candles), dtype=float)
    found = FeatureSet(["low_spl_d1", "low_spl_d2"]).compute(replace(candles, low=x**3))[0]
    np.testing.assert_allclose(found[7:], np.column_stack([3 * x**2, 6 * x])[7:], rtol=1e-8)


def test_the_trailing_residual_is_statsmodels_on_each_window(candles):
    found = FeatureSet(["close_resid", "volume_resid"]).compute(candles)[0]
    for row in range(55, len(candles), 13):
        windows = (column[row - 55 : row + 1].copy() for column in (candles.close, candles.volume))
        np.testing.assert_allclose(
            found[row], [STL(each, period=7).fit().resid[-1] for each in windows], atol=1e-8
        )


def test_the_check_passes_every_feature_and_catches_two_sided_stl(candles):
    def two_sided(frame):
        return stl_residuals(frame["close"].to_numpy(copy=True))

    findings = look_ahead(FeatureTable.of(FeatureSet(["all", two_sided]), candles), 12)
    assert [each.subject for each in findings] == ["two_sided"]


def test_a_set_stands_for_its_features_in_any_provider(tmp_path):
    @whybt.feature(group="Mine", subcategory="Volatility", window=1)
    def spread(frame):
        return frame["high"] - frame["low"]

    frame = as_frame(random_candles(seed=1, count=900, reversal=0.3))
    settings = [
        *QUICK,
        "model.alpha_max=0.001",
        "filter.edges=[]",
        "model.features=market_data_volatility,close_pct,RSI_7",
    ]
    entry = whybt.backtest(data=frame, overrides=settings, out=tmp_path / "a").explain(1).entry["shap"]
    volatilities = [f"close_volatility_{count}" for count in (3, 7, 30)]
    assert list(entry["values"]) == [*volatilities, "close_pct", "RSI_7"]
    assert entry["subcategories"]["Volatility"] == pytest.approx(
        sum(entry["values"][name] for name in volatilities)
    )
    assert entry["categories"]["Technical analysis"] == entry["values"]["RSI_7"]
    assert FeatureSet([spread]).described["spread"][1:4] == ("Market data", "Volatility", "Mine")


def test_the_command_lists_a_set_and_suggests_names(cli):
    listed = json.loads(cli("features", "blockchain_mining", "--json").out)
    assert [each["name"] for each in listed] == [
        f"onchain.{m}{f}" for m in ("DiffMean", "HashRate") for f in ("", "_pct")
    ]
    code, _, err = cli("backtest", "--set", "model.features=hashrate")
    assert code == 2
    assert "Did you mean 'onchain.HashRate'?" in err


@pytest.mark.parametrize(("metrics", "tested"), [(True, len(FEATURES)), (False, 197)])
def test_whybt_check_passes_the_whole_catalogue(cli, metrics, tested):
    as_frame(market := random_candles(seed=5, count=2000)).to_csv("ABCUSDT.csv")
    daily_table(market, METRICS).to_csv("abc.csv")
    options = [f"--set={each}" for each in (*BOOSTED, *["data.onchain=abc.csv"] * metrics)]
    code, out, _ = cli("check", "--data=ABCUSDT.csv", *options, "--json")
    found = json.loads(out)
    assert (code, found["faults"], len(found["features"]), found["provider"]) == (0, [], tested, "xgboost")
