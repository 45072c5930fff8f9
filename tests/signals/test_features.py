import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.markets import as_frame, candles_at, feature_rows, random_candles
from whybt.signals.catalogue import OPEN_FILTER_FEATURES as FEATURES
from whybt.signals.features import FeatureSet, FeatureStream
from whybt.signals.table import FeatureTable, GrowingTable


def test_features_equal_their_textbook_formulas():
    candles = random_candles(0, count=3000)
    frame = as_frame(candles)
    close, change = frame.close, frame.close.diff()

    def ema(series, span):
        return series.ewm(span=span, adjust=False).mean()

    def wilder(series, length):
        return series.ewm(alpha=1 / length, adjust=False).mean()

    def rsi(length):
        return 100 * wilder(change.clip(lower=0), length) / wilder(change.abs(), length)

    macd, recent = ema(close, 12) - ema(close, 26), rsi(14).rolling(14)
    middle, spread = close.rolling(20).mean(), 2 * close.rolling(20).std(ddof=0)
    true_range = np.maximum(frame.high, close.shift()) - np.minimum(frame.low, close.shift())
    expected = {
        **{name.capitalize(): frame[name] for name in frame},
        **{f"EMA_{span}": ema(close, span) for span in (12, 26, 50, 200)},
        "MACD": macd,
        "MACD_Signal": ema(macd, 9),
        "MACD_diff": macd - ema(macd, 9),
        "RSI_7": rsi(7),
        "RSI_14": rsi(14),
        "Stoch_RSI": 100 * (rsi(14) - recent.min()) / (recent.max() - recent.min()),
        "Bollinger_u": middle + spread,
        "Bollinger_l": middle - spread,
        "Bollinger_m": middle,
        "ATR": wilder(true_range, 14),
        "OBV": (np.sign(change).fillna(1) * frame.volume).cumsum(),
    }
    assert list(expected) == list(FEATURES)
    np.testing.assert_allclose(
        feature_rows(candles)[-500:], np.array([*expected.values()]).T[-500:], atol=1e-7
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(200, 390), st.sampled_from([1e-8, 1.0, 1e5]))
def test_bulk_stepwise_and_hypothetical_rows_are_the_same_bits(seed, cut, price):
    candles, features = random_candles(seed, price=price), FeatureSet(FEATURES)
    table = feature_rows(candles)
    assert np.array_equal(feature_rows(candles[:cut]), table[:cut], equal_nan=True)
    stream, growing = FeatureStream(features), GrowingTable(FeatureTable.of(features, candles[:cut]))
    for row in range(cut, len(candles)):
        growing.extend(candles[row : row + 1])
    assert np.array_equal(growing.table.values, table, equal_nan=True)
    for row in (cut, cut + 3, cut + 4, cut + 1):
        stream.peek(candles[:row], candles[:5], features.names)
        assert np.array_equal(
            stream.peek(candles[:row], candles[row : row + 1], features.names)[0], table[row]
        )


@pytest.mark.parametrize("names", [tuple(FEATURES), ("OBV", "Open"), ("Stoch_RSI",), ("ATR", "MACD_diff")])
def test_warm_up_ends_at_the_first_complete_row(names):
    features, candles = FeatureSet(names), random_candles(0)
    table, warm_up = features.compute(candles)
    assert np.isfinite(table).all(axis=1).argmax() == warm_up
    columns = [list(FEATURES).index(name) for name in names]
    assert np.array_equal(table[-1], feature_rows(candles)[-1, columns])


def test_a_flat_market_has_finite_features():
    assert np.isfinite(feature_rows(candles_at([0.1] * 300))[199:]).all()
