from decimal import Decimal

import numpy as np
import pytest

import whybt
from tests.markets import random_candles
from tests.paper.stage import ALWAYS_UP, SYMBOL, UNKNOWN_OUTCOMES, candle, error
from whybt.brokers.rehearsal.market import OrderFault
from whybt.brokers.rehearsal.server import RequestFault
from whybt.engine.paper.state import RunState
from whybt.ledger.records import Decision, Event, Explanation, Fill, Order, Restatement, Unfilled
from whybt.market.candles import Candles
from whybt.market.times import HOUR, MINUTE


def assert_balances_agree(stage):
    fill, balances = stage.read(Fill)[-1], stage.market.balances
    assert (fill.cash_after, fill.position_after) == (balances["USDT"] - 10_000, balances["ABC"] - 1)


def test_the_order_and_its_client_id_are_stored_before_it_is_sent(stage):
    run, seen = stage(ALWAYS_UP), []
    new_order = run.venue._signed["POST order"]

    def looking_first(market, parameters):
        seen.append(([order.client_id for order in run.read(Order)], run.steps()))
        return new_order(market, parameters)

    run.venue._signed["POST order"] = looking_first
    run.run_until(candle(0, 1))
    assert seen == [([run.market.orders[0]["clientOrderId"]], [("buy", "signal")])]


@pytest.mark.parametrize("reply", UNKNOWN_OUTCOMES.values(), ids=UNKNOWN_OUTCOMES)
def test_an_unknown_outcome_is_looked_up_and_never_resent(stage, reply):
    run = stage(ALWAYS_UP)
    run.market.next_order_fault = OrderFault(order_delay=MINUTE, trades_delay=3 * MINUTE)
    run.fail("POST order", reply, carried_out=True)
    run.run_until(candle(2, 1))
    assert len(run.sent) == 1
    assert run.steps() == [("buy", "signal"), *[("hold", "already_long")] * 2]
    assert len(run.read(Explanation)) == 3
    assert_balances_agree(run)


def test_an_order_that_never_shows_halts_the_run_until_the_operator_settles_it(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", "cut")
    status = run.run_until(candle(1, 1)).status()
    assert (len(run.sent), status["open_order"]["unresolved"]) == (1, True)
    [unresolved] = [event for event in run.read(Event) if event.kind == "unresolved"]
    assert candle(0, 10) < unresolved.at < candle(0, 12)
    with pytest.raises(whybt.InputError, match="whybt settle"):
        run.operator().resume()
    run.operator().settle()
    run.run_until(candle(2, 1))
    assert run.steps() == [("buy", "signal"), ("hold", "unresolved_order"), ("buy", "signal")]
    assert_balances_agree(run)


def test_an_unresolved_order_that_turns_up_lifts_the_halt(stage):
    run = stage(ALWAYS_UP)
    run.market.next_order_fault = OrderFault(order_delay=5 * HOUR)
    run.fail("POST order", "cut", carried_out=True)
    run.run_until(candle(2, 1))
    assert run.steps() == [("buy", "signal"), ("hold", "unresolved_order"), ("hold", "already_long")]
    assert_balances_agree(run)


def test_the_operator_can_give_a_fill_that_fits_the_order(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", "cut")
    run.run_until(candle(0, 15))
    for amounts in (
        ("1", "10001"),
        ("1", "100", "1"),
        ("nan", "1"),
        ("-1", "1"),
        ("1e999999", "1"),
        ("1", None),
    ):
        with pytest.raises(whybt.InputError):
            run.operator().settle(*amounts)
    run.operator().settle("0.5", "40", "0.0005")
    run.operator().settle()
    status = run.run_until(candle(0, 16)).status()
    assert (status["cash"], status["position"], status["open_order"]) == (9960, 0.4995, None)
    assert [event.kind for event in run.read(Event) if event.command_id] == ["settle", "ignored"]


def test_a_partial_sale_is_finished_at_the_next_candle(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.market.next_order_fault = OrderFault(filled_share="0.4")
    run.operator().flatten()
    result = run.run_until(candle(2, 1))
    assert run.steps() == [("buy", "signal"), ("sell", "flatten"), ("sell", "flatten"), ("hold", "flatten")]
    assert "Part of the order expired" in str(result.explain(2))
    assert run.market.balances["ABC"] == 1
    assert_balances_agree(run)


def test_a_remainder_below_the_minimum_does_not_jam_the_run(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.market.next_order_fault = OrderFault(filled_share="0.9999")
    run.operator().flatten()
    run.at(candle(0, 5), run.operator().resume)
    run.run_until(candle(1, 1))
    assert run.steps() == [("buy", "signal"), ("sell", "flatten"), ("buy", "signal")]
    assert not run.read(Unfilled)


def test_an_order_that_expires_empty_changes_nothing(stage):
    run = stage(ALWAYS_UP)
    run.market.next_order_fault = OrderFault(filled_share="0")
    result = run.run_until(candle(1, 1))
    assert [each.cause for each in run.read(Unfilled)] == ["expired"]
    assert "it expired with nothing filled" in " ".join(str(result.explain(at="2021-06-01")).split())
    assert_balances_agree(run)


def test_a_fee_in_bnb_leaves_the_position_whole_and_still_counts_as_a_cost(stage):
    run = stage(ALWAYS_UP)
    run.market.next_order_fault = OrderFault(fee_in_bnb=True)
    result = run.run_until(candle(2, 1))
    [fill], account = run.read(Fill), result.summary()["account"]
    assert (fill.fee, fill.position_after) == (0, fill.quantity)
    assert fill.other_fees == (1000 - run.market.balances["BNB"]) * 500
    assert account["fees"] == pytest.approx(10, abs=1e-4)
    assert account["final_value"] == pytest.approx(
        float(fill.quantity) * result.ledger.candles().close[-1] - 10
    )
    assert result.status()["value"] == pytest.approx(account["final_value"])


def test_orders_fit_the_venues_lots_and_maximum(stage):
    run = stage(ALWAYS_UP)
    run.market.rules = run.market.rules._replace(lot_step=Decimal("0.3"), max_order=Decimal(6000))
    run.run_until(candle(0, 1))
    run.market.rules = run.market.rules._replace(max_quantity=Decimal(50))
    run.operator().flatten()
    run.run_until(candle(3, 1))
    assert not run.read(Unfilled)
    assert len(run.read(Fill)) == 3
    assert run.read(Fill)[-1].position_after < Decimal("0.3")
    assert_balances_agree(run)


@pytest.mark.parametrize("status", [429, 418])
def test_retry_after_is_obeyed_and_the_order_goes_out_under_a_new_id(stage, status):
    run = stage(ALWAYS_UP)
    run.fail("POST order", error(status, -1003, retry_after=120))
    run.at(
        candle(0, 30),
        lambda: run.data.faults["GET klines"].append(RequestFault(error(status, -1003, "", 300))),
    )
    run.run_until(candle(1, 10))
    [fill] = run.read(Fill)
    assert candle(0, 2) < fill.filled_at < candle(0, 4)
    assert len({order.client_id for order in run.read(Order)}) == 2
    assert run.venue.requests_while_banned == run.data.requests_while_banned == 0
    assert run.steps() == [("buy", "signal"), ("hold", "already_long")]


def test_a_ban_outlasts_a_restart(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", error(418, -1003, retry_after=300))
    run.run_until(candle(0, 1))
    run.run_until(candle(1, 1))
    assert run.venue.requests_while_banned == 0
    assert len(run.read(Fill)) == 1


def test_a_refused_buy_is_not_sent_long_after_its_guards_passed_it(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", error(418, -1003, retry_after=3600))
    run.run_until(candle(0, 200))
    assert (len(run.sent), run.market.orders) == (1, [])


def test_a_rejection_is_recorded_and_not_retried(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", error(400, -1013, "Filter failure: NOTIONAL"))
    run.run_until(candle(0, 60))
    [unfilled] = run.read(Unfilled)
    assert (len(run.sent), unfilled.cause, "NOTIONAL" in unfilled.detail) == (1, "rejected", True)


@pytest.mark.parametrize("drift", [-5 * MINUTE, 3000, 5 * MINUTE])
def test_a_drifting_clock_neither_breaks_signatures_nor_takes_an_open_candle(stage, drift):
    run = stage()
    run.at(candle(3, 100), lambda: setattr(run.clock, "drift", drift))
    stored = run.run_until(candle(30, 10)).ledger.candles()
    assert list(stored.rows()) == list(run.candles[: len(stored)].rows())
    assert (len(run.steps()), run.read(Unfilled)) == (31, [])
    assert max(fill.filled_at % (4 * HOUR) for fill in run.read(Fill)[-3:]) < 1000


def test_after_a_reset_the_run_is_flat_and_never_sells_the_accounts_own_coins(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.market.reset()
    run.operator().flatten()
    result = run.run_until(candle(1, 1))
    [fill], [restated] = run.read(Fill), run.read(Restatement)
    worth = fill.cash_after + fill.position_after * Decimal(str(result.ledger.candles().close[-2]))
    assert (restated.cause, restated.position_after) == ("reset", 0)
    assert restated.cash_after == pytest.approx(worth, abs=Decimal("1e-8"))
    assert (len(run.sent), run.market.balances["ABC"]) == (1, 1)
    assert result.summary()["account"]["final_value"] == pytest.approx(float(worth))


def test_an_order_missing_for_a_moment_is_not_a_reset(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    for _ in range(5):
        run.fail("GET order", error(400, -2013))
    run.run_until(candle(1, 30))
    assert (run.read(Restatement), run.steps()[-1]) == ([], ("hold", "already_long"))


def test_an_order_erased_by_a_reset_is_recorded_as_unresolved_and_the_run_goes_on(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.fail("POST order", "cut", carried_out=True)
    run.operator().flatten()
    run.at(candle(0, 1) + 1, run.market.reset)
    run.at(candle(0, 60), lambda: run.operator().resume())
    run.run_until(candle(1, 1))
    assert [each.cause for each in run.read(Unfilled)] == ["unresolved"]
    assert run.steps()[-1] == ("buy", "signal")


def test_balances_that_someone_else_spent_are_restated(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.market.balances["ABC"] = Decimal(7)
    run.run_until(candle(1, 30))
    assert [(each.cause, each.position_after) for each in run.read(Restatement)] == [("shortfall", 7)]
    assert run.read(Decision)[-1].value == pytest.approx(10_000, rel=0.05)


def test_a_fill_found_just_before_the_next_trade_keeps_its_own_explanation(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", "cut", carried_out=True)
    run.fail("POST order", error(429, -1003, retry_after=5))
    run.at(candle(0) + 300, lambda: run.operator().flatten())
    trades = run.run_until(candle(1, 1)).trades()
    assert [found["signal_decided"] for found in trades.what_if] == [True, False]


def test_flattens_while_a_candle_is_late_never_take_its_decision_time(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.data.down_until, run.market.next_order_fault = candle(1, 60), OrderFault(filled_share="0.5")
    for minutes in (10, 20):
        run.at(candle(1, minutes), lambda: run.operator().flatten())
    result = run.run_until(candle(1, 62))
    assert run.steps()[1:] == [("sell", "flatten"), ("sell", "flatten"), ("hold", "flatten")]
    assert result.decisions().decided_at.is_monotonic_increasing


def test_a_flatten_does_not_need_the_data_host(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.venue.down_until = candle(2, 30)
    run.at(candle(1, 60), lambda: setattr(run.data, "down_until", candle(99)))
    run.at(candle(2, 40), lambda: run.operator().flatten())
    assert run.run_until(candle(2, 45)).status()["position"] == 0


def test_a_fill_that_queries_do_not_show_yet_is_no_reset(stage):
    run = stage(ALWAYS_UP)
    run.market.next_order_fault = OrderFault(order_delay=9 * HOUR)
    run.at(candle(1, 30), lambda: run.operator().flatten())
    run.run_until(candle(1, 31))
    assert (run.read(Restatement), run.market.balances["ABC"]) == ([], 1)


def test_time_without_answers_does_not_count_toward_a_reset(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.market.balances["USDT"] += 1
    for _ in range(2):
        run.fail("GET order", error(400, -2013))
    run.clock.time = candle(1, 1)
    run.at(candle(1, 1) + 1, lambda: setattr(run.venue, "down_until", candle(1, 20)))
    run.run_until(candle(1, 30))
    assert (run.read(Restatement), run.steps()[-1]) == ([], ("hold", "already_long"))


def test_a_reset_is_noticed_after_a_fill_that_the_operator_gave(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", "cut")
    run.run_until(candle(0, 15))
    run.operator().settle("0.5", "40")
    run.operator().flatten()
    run.run_until(candle(0, 60))
    assert ([each.cause for each in run.read(Restatement)], run.market.balances["ABC"]) == (["reset"], 1)


def test_a_reset_of_balances_alone_is_noticed_and_is_no_trading_loss(stage):
    run = stage([*ALWAYS_UP, "guards.max_drawdown=0.2", "account.cash=50"])
    run.run_until(candle(0, 1))
    run.market.balances |= {"ABC": Decimal(1), "USDT": Decimal(30)}
    result = run.run_until(candle(2, 1))
    [restated], status = run.read(Restatement), result.status()
    assert (restated.cause, restated.cash_after) == ("reset", 30)
    assert run.steps()[1:] == [("buy", "signal"), ("hold", "already_long")]
    assert abs(status["return"]) < 0.05
    assert result.summary()["account"]["return"] == pytest.approx(status["return"])


def test_coins_sold_by_an_unresolved_order_trip_no_guard(stage):
    candles = random_candles(seed=1, count=1400, volatility=0.0001)
    crash = np.where(candles.time >= candle(1), 0.7, 1.0)
    crashed = Candles(
        candles.timeframe, candles.time, *(column * crash for column in candles.columns.values())
    )
    run = stage([*ALWAYS_UP, "guards.max_drawdown=0.1"], candles=crashed)
    run.run_until(candle(0, 1))
    run.market.next_order_fault = OrderFault(order_delay=9 * HOUR)
    run.fail("POST order", "cut", carried_out=True)
    run.operator().flatten()
    run.run_until(candle(3, 1))
    assert min(each.value for each in run.read(Decision)) < 7100
    guards = RunState(whybt.Run(run.out).ledger).symbols[SYMBOL].guards
    guards.flattening = False
    assert guards.tripped() == (None, None)


def test_status_shows_a_rejected_order_and_a_flatten_that_is_not_flat(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.fail("POST order", error(401, -2015, "Invalid API-key, IP, or permissions for action."))
    run.operator().flatten()
    problems = " ".join(run.run_until(candle(0, 5)).status()["problems"])
    assert "-2015" in problems
    assert "still holds a position" in problems


def test_a_deferred_sale_survives_a_restart(stage):
    first = stage()
    sale = int(first.run_until(candle(30, 1)).decisions().query("action == 'sell'").index[0])
    run = stage(out=first.out.with_name("second"))
    run.run_until(candle(sale - 1, 1))
    run.fail("POST order", error(429, -1003, retry_after=120))
    assert run.run_until(candle(sale, 1)).status()["position"] > 0
    assert run.run_until(candle(sale, 5)).status()["position"] == 0


def test_a_deferred_buy_is_dropped_if_the_price_has_run_away(stage):
    run = stage(ALWAYS_UP)
    run.fail("POST order", error(429, -1003, retry_after=120))
    run.at(candle(0, 1), lambda: setattr(run.market, "price_factor", Decimal(3)))
    run.run_until(candle(0, 30))
    assert run.market.orders == []


def test_a_simulated_sale_waits_for_a_price_without_piling_up_orders(stage):
    run = stage(ALWAYS_UP, simulated=True)
    run.run_until(candle(0, 1))
    run.data.faults["GET ticker/bookTicker"].extend([RequestFault(error(503, -1001))] * 30)
    run.operator().flatten()
    run.run_until(candle(0, 60))
    assert (len(run.read(Order)), len(run.read(Fill))) == (2, 2)


def test_a_resumed_run_wakes_by_the_exchanges_clock(stage):
    run = stage(ALWAYS_UP)
    run.run_until(candle(0, 1))
    run.clock.drift = -9 * MINUTE
    run.run_until(candle(1, 1))
    assert len(run.steps()) == 2
