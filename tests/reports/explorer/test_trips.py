import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from tests.markets import candles_at
from whybt.ledger.entries import trade_entries
from whybt.ledger.records import Fill
from whybt.reports.explorer.trips import round_trips, winners_and_losers
from whybt.research.account import Account


def fills(steps):
    """As a user's own broker makes them: any size either way, with the fee out of the cash."""
    held = 0
    for size, price in steps:
        held += size
        value = abs(size) * price
        yield {
            "symbol": "A/B",
            "side": "buy" if size > 0 else "sell",
            "price": price,
            "quantity": abs(size),
        } | {"value": value, "fee": value / 100, "fee_currency": "B", "other_fees": 0, "position_after": held}


def test_a_fill_through_flat_ends_one_trip_and_opens_the_next():
    long, short = round_trips(list(fills([(1, 100), (1, 110), (-3, 120), (1, 90)])), any_orders=True)
    assert (long.profit, long.stake) == pytest.approx((30 - 1 - 1.1 - 3.6, 210))
    assert (short.profit, short.stake) == pytest.approx((30 - 0.9, 120))


@given(st.lists(st.tuples(st.integers(-3, 3).filter(bool), st.integers(1, 200)), min_size=1))
def test_trips_add_up_to_the_cash_that_was_made(steps):
    left = sum(size for size, _ in steps)
    steps = [*steps, *[(-left, 50)] * bool(left)]
    made = sum(-size * price - abs(size) * price / 100 for size, price in steps)
    assert sum(each.profit for each in round_trips(list(fills(steps)), any_orders=True)) == pytest.approx(
        made
    )


@given(st.lists(st.tuples(st.integers(-3, 3).filter(bool), st.just(100))))
def test_the_account_counts_the_same_trips(steps):
    trades = list(fills(steps))
    records = [Fill(id=0, order_id=0, filled_at=0, cash_after=0, **each) for each in trades]
    account = Account.after(candles_at([100]), 1000, records, any_orders=True)
    assert account.round_trips == len(list(round_trips(trades, any_orders=True)))


def test_a_runs_trips_compound_to_its_cash_and_are_compared_as_welch_does(small_run):
    trips = list(round_trips(trade_entries(small_run.ledger), any_orders=False))
    assert len(trips) == small_run.summary()["account"]["round_trips"]
    assert 10_000 * np.prod([1 + each.gain for each in trips]) == pytest.approx(trips[-1].last["cash_after"])
    rows = winners_and_losers(trips)["levels"]["group"]
    assert rows
    for row in rows:
        sides = [
            [each.first["shap"]["groups"][row["name"]] for each in trips if (each.gain > 0) == won]
            for won in (True, False)
        ]
        assert (row["won"] - row["lost"]) / row["error"] == pytest.approx(
            ttest_ind(*sides, equal_var=False).statistic
        )
