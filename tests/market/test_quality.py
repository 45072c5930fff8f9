import numpy as np
import pytest

from tests.markets import candles_at, random_candles
from whybt.market.quality import impossibilities, suspect_jumps


@pytest.mark.parametrize(
    ("candle", "cause"),
    [
        ((5, 6, 4, 5, 0), None),
        ((5, 6, 4, np.nextafter(6, 7), 1), None),
        ((5, 6, 4, 5, np.nan), "a value is missing or infinite"),
        ((5, np.inf, 4, 5, 1), "a value is missing or infinite"),
        ((5, 6, 0, 5, 1), "a price is not above zero"),
        ((5, 6, 4, 5, -1), "the volume is negative"),
        ((5, 4, 6, 5, 1), "the high is below the low"),
        ((5, 6, 4, 6.01, 1), "the high is below the open or the close"),
        ((3.99, 6, 4, 5, 1), "the low is above the open or the close"),
    ],
)
def test_impossibilities(candle, cause):
    found = impossibilities(*np.array(candle, float)[:, None])
    assert next((name for name, faulty in found.items() if faulty[0]), None) == cause


def test_a_split_is_a_suspect_jump():
    candles = candles_at([100, 101, 100, 101, 50.5, 50, 50.5])
    (jump,) = suspect_jumps(candles)
    assert (jump.time, jump.change) == (candles.time[4], pytest.approx(-0.5))


@pytest.mark.parametrize("volatility", [0.001, 0.2])
def test_a_market_s_usual_moves_are_not_suspect(volatility):
    assert suspect_jumps(random_candles(0, volatility=volatility)) == []


def test_one_candle_has_no_jump():
    assert suspect_jumps(candles_at([100])) == []
