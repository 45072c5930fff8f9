import numpy as np

from whybt import Config
from whybt.engine.plan import Plan
from whybt.market.demo import HISTORY, PLANTED, synthetic_market
from whybt.market.times import Period


def test_the_market_is_seeded_and_possible():
    first, again, other = synthetic_market(3), synthetic_market(3), synthetic_market(4)
    assert np.array_equal(first.close, again.close)
    assert not np.array_equal(first.close, other.close)
    assert (first.low <= np.minimum(first.open, first.close)).all()
    assert (first.high >= np.maximum(first.open, first.close)).all()


def test_the_filter_opens_far_more_often_where_the_edge_is_planted():
    plan, opened = Plan.of(Config()), {True: [], False: []}
    for seed in range(8):
        walk = plan.walk_forward(plan.table(synthetic_market(seed)))
        for time in walk.fit_times(Period(walk.earliest_start(), HISTORY.end)):
            opened[time >= PLANTED.start].append(plan.config.filter.is_open(walk.fit(time).models.edges))
    assert np.mean(opened[True]) > 0.7
    assert np.mean(opened[False]) < 0.45
