import numpy as np
import pytest

from tests.markets import random_candles
from whybt.market.times import iso, parse_period
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.linear import LinearModel
from whybt.signals.notears import NotearsLinear
from whybt.signals.panel import Panel
from whybt.signals.schedule import Schedule
from whybt.signals.search import AlphaSearch
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import WalkForward


def test_alpha_is_tuned_on_validation_and_refitted_on_both_spans():
    candles, seen, validated = random_candles(0, count=1000), [], []

    def spy(names, rows, labels, alphas):
        seen.append((rows[:, 0], labels, list(alphas)))
        return [LinearModel(names, np.zeros(1), np.ones(1), np.zeros(1), alpha) for alpha in alphas]

    def closeness_to_a_tenth(candles, rows, scores, unit):
        validated.extend(map(iso, candles.close_time[rows][[0, -1]]))
        return -np.abs(scores[:, 0] - 0.1)

    panel = Panel(NotearsLinear(["Close"], AlphaSearch(alpha_max=1.0, alpha_min=0.01, trials=3), spy))
    table = FeatureTable.of(panel.features, candles)
    fit = WalkForward(table, panel, Schedule(train="2 months"), closeness_to_a_tenth).fit(
        parse_period("2021-05").start
    )
    (tuning, _, tried), (final, labels, chosen) = seen
    february, april, may = (candles.closed_by(parse_period(f"2021-0{m}").start) - 1 for m in (2, 4, 5))
    assert np.array_equal(tuning, candles.close[february:april])
    assert np.array_equal(final, candles.close[february:may])
    assert np.array_equal(labels, candles.close[february + 1 : may + 1] > final)
    assert validated == ["2021-04-01T00:00:00Z", "2021-04-30T20:00:00Z"]
    assert [*tried, *chosen, fit.models.signal.model.details()["alpha"]] == pytest.approx(
        [1, 0.1, 0.01, 0.1, 0.1]
    )


def test_a_tie_goes_to_the_larger_alpha():
    assert AlphaSearch(alpha_max=1.0, alpha_min=0.001, trials=4).best(
        lambda _: np.array([0.0, 2, 2, 1])
    ) == pytest.approx((0.1, 2))


def test_tpe_is_seeded_and_finds_the_peak():
    def search(seed):
        return AlphaSearch(search="tpe", seed=seed).best(lambda a: -np.abs(np.log(a) - np.log(0.003)))

    assert search(1) == search(1) != search(2)
    assert search(1)[0] == pytest.approx(0.003, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, True),
        ({"edges": []}, True),
        ({"edges": [], "match": "any"}, True),
        ({"edges": ["Close"]}, False),
        ({"edges": ["+Open", "-RSI_7"]}, True),
        ({"edges": ["-Open"]}, False),
        ({"edges": ["Open", "Close"]}, False),
        ({"edges": ["Open", "Close"], "match": "any"}, True),
        ({"edges": ["+RSI_7", "Close"], "match": "any"}, False),
        ({"edge_threshold": 0.5}, False),
        ({"edge_threshold": 0.49}, True),
    ],
)
def test_causal_filter(settings, expected):
    assert CausalFilter(**settings).is_open({"Open": 0.5, "Close": 0.0, "RSI_7": -0.2}) is expected
