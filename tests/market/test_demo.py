import numpy as np

from whybt import Config
from whybt.engine.replay import walk_forward
from whybt.market.demo import HISTORY, PLANTED, synthetic_market
from whybt.market.times import Period


def test_the_market_is_seeded_and_possible():
    first, again, other = synthetic_market(3), synthetic_market(3), synthetic_market(4)
    assert np.array_equal(first.close, again.close)
    assert not np.array_equal(first.close, other.close)
    assert (first.low <= np.minimum(first.open, first.close)).all()
    assert (first.high >= np.maximum(first.open, first.close)).all()


def test_the_filter_opens_far_more_often_where_the_edge_is_planted():
    config, opened = Config(), {True: [], False: []}
    for seed in range(8):
        walk = walk_forward(config, synthetic_market(seed))
        for period in walk.periods(Period(walk.earliest_start(), HISTORY.end)):
            opened[period.start >= PLANTED.start].append(
                config.filter.is_open(walk.fit(period).model.edges())
            )
    assert np.mean(opened[True]) > 0.7
    assert np.mean(opened[False]) < 0.45
