"""A seeded campaign of faults and kills. WHYBT_FAULTS=1000 makes it larger, and pytest -s shows the tally."""

import json
import multiprocessing
import os
import random
import signal
from collections import Counter
from decimal import Decimal
from itertools import count, cycle, pairwise
from urllib.parse import parse_qs

import whybt
from tests.chain import recompute_head
from tests.markets import as_frame, random_candles
from tests.paper.stage import ACTIVE, SERIES, START, UNKNOWN_OUTCOMES, Stage, candle, error
from tests.paper.victim import KILL_STEPS, SharedClock, live
from whybt.brokers.rehearsal.market import OrderFault
from whybt.brokers.rehearsal.server import Reply
from whybt.engine.paper.state import RunState
from whybt.ledger.records import Event, Explanation, Fill, Order, Restatement, Unfilled
from whybt.market.times import HOUR, MINUTE

WANTED = int(os.environ.get("WHYBT_FAULTS", "150"))
END = candle(300, 200)
AT_THE_EXCHANGE = ("request received", "order executed")


class Saboteur:
    """Stands between the trader and both servers, and keeps the exchange's true history across resets."""

    def __init__(self, stage, seed, tally):
        self.stage, self.market, self.random, self.tally = stage, stage.market, random.Random(seed), tally
        self.posted, self.erased, self.moved = Counter(), [], Counter()
        self.fresh, self.victim, self.kill_step = dict(stage.market.balances), None, None
        self.calm, self.least_held, self.resets = True, 1, []
        for server in (stage.data, stage.venue):
            server.respond = lambda *request, server=server, respond=server.respond: self.meddle(
                server, respond, request
            )

    def meddle(self, server, respond, request):
        route, now = request[0], self.market.now()
        if route == "POST order":
            self.posted[parse_qs(request[1])["newClientOrderId"][0]] += 1
            reply = self.meddle_with_order(lambda: respond(*request))
            self.least_held = min(self.least_held, self.market.balances["ABC"])
            return reply
        self.calm = self.calm and not self.posted
        if (
            self.calm
            or now > END - 12 * HOUR
            or self.random.random() > (0.08 if route == "GET klines" else 0.01)
        ):
            return respond(*request)
        kinds = ["5xx on a query", "html on a query", "rate limit", "outage", "clock drift"]
        kind = self.note(self.random.choice(kinds + ["late candle", "reset"] * 2 * (route == "GET klines")))
        wait = self.random.choice([MINUTE, 20 * MINUTE, 5 * HOUR])
        if kind == "reset":
            self.reset()
        elif kind == "late candle":
            self.market.candles_frozen = now - 2 * MINUTE, now + wait
        elif kind == "outage":
            server.down_until = now + wait
        elif kind == "clock drift":
            self.stage.clock.drift = self.random.randint(-90_000, 90_000)
        else:
            replies = {"5xx on a query": Reply(503, ""), "html on a query": UNKNOWN_OUTCOMES["html"]}
            return replies.get(kind) or error(self.random.choice([429, 418]), -1003, retry_after=120)
        return respond(*request)

    def meddle_with_order(self, carry_out):
        chance = self.random.random
        if self.kill_step in AT_THE_EXCHANGE:
            if self.kill_step == "order executed":
                carry_out()
            os.kill(self.victim.pid, signal.SIGKILL)
            return "cut"
        if self.market.now() > END - 12 * HOUR:
            return carry_out()
        if chance() < 0.08:
            self.note("rate limit on an order")
            return error(429, -1003, retry_after=30)
        lost = chance() < 0.5
        self.market.next_order_fault = OrderFault(
            self.note("partial fill") and self.random.choice(["0", "0.3", "0.9999"])
            if chance() < 0.3
            else "1",
            self.note("late-visible order") and self.random.choice([5000, 25 * MINUTE])
            if chance() < 0.3
            else 0,
            self.note("late-visible trades") and 2 * MINUTE if lost and chance() < 0.2 else 0,
            bool(chance() < 0.2 and self.note("fee in BNB")),
        )
        if not lost:
            return carry_out()
        kind, executed = self.random.choice([*UNKNOWN_OUTCOMES]), chance() < 0.85
        self.note(f"{kind} {'after' if executed else 'before'} the order executed")
        if executed:
            carry_out()
            if chance() < 0.1 and self.note("reset with an order open"):
                self.reset()
        return UNKNOWN_OUTCOMES[kind]

    def note(self, kind):
        self.tally[kind] += 1
        return kind

    def reset(self):
        self.moved.update({asset: self.market.balances[asset] - start for asset, start in self.fresh.items()})
        self.erased += self.market.orders
        self.resets.append(self.market.now())
        self.market.reset()


def survive(stage, saboteur, steps, context):
    """Restart the trader until the end, as a service manager would, with an operator who reads the book."""
    while stage.clock.time < END:
        saboteur.kill_step = next(steps) if saboteur.random.random() < 0.5 else None
        end = min(stage.clock.time + 60 * HOUR, END)
        hosts = stage.data.url, (stage.venue.url, stage.venue.keys)
        arguments = stage.config, stage.out, stage.candles, hosts, stage.clock, saboteur.kill_step, end
        with stage.venue.lock:
            saboteur.victim = context.Process(target=live, args=arguments)
            saboteur.victim.start()
        saboteur.victim.join()
        assert saboteur.victim.exitcode in (0, -signal.SIGKILL)
        if saboteur.victim.exitcode:
            saboteur.note(f"SIGKILL at: {saboteur.kill_step}")
            stage.clock.time += saboteur.random.choice([0, 0, MINUTE, 4 * HOUR, 9 * HOUR])
        wallet = RunState(whybt.Run(stage.out).ledger).wallets[0]
        if wallet.unresolved and wallet.open_order.client_id not in {
            o["clientOrderId"] for o in stage.market.orders
        }:
            stage.operator().settle()
        elif not wallet.unresolved:
            getattr(
                stage.operator(), saboteur.random.choice(["halt", "flatten", "flatten", *["resume"] * 7])
            )()
    saboteur.kill_step, stage.clock.time = None, stage.clock.time + HOUR
    arguments = *arguments[:5], None, stage.clock.time + HOUR
    (last := context.Process(target=live, args=arguments)).start()
    last.join()


def changes_of(order):
    sign = 1 if order["side"] == "BUY" else -1
    changes = Counter(
        ABC=sign * Decimal(order["executedQty"]), USDT=-sign * Decimal(order["cummulativeQuoteQty"])
    )
    for trade in order["fills"]:
        changes[trade["commissionAsset"]] -= Decimal(trade["commission"])
    return changes


def audit(stage, saboteur, replayed):
    run, erased = whybt.Run(stage.out), {order["clientOrderId"] for order in saboteur.erased}
    saboteur.reset()
    executed = {order["clientOrderId"]: order for order in saboteur.erased if order["fills"]}
    orders = {order.id: order for order in stage.read(Order)}
    by_client_id = {order.client_id: order for order in orders.values()}

    assert saboteur.least_held >= 1, "sold coins that are not the run's"
    noticed = [START, *(each.at for each in stage.read(Restatement))]
    for before, at in pairwise(noticed):
        assert any(before - 2 * MINUTE <= time <= at for time in saboteur.resets), "restated without a reset"
    assert set(saboteur.posted.values()) == {1}, "an order was sent twice"
    assert len({by_client_id[each].decided_at for each in executed}) == len(executed), (
        "a decision traded twice"
    )

    booked, balances = Counter(), {"USDT": Decimal(10_000), "ABC": Decimal(0)}
    for change in run.ledger.in_order(Fill, Restatement):
        after = {"USDT": change.cash_after, "ABC": change.position_after}
        assert min(after.values()) >= 0
        if isinstance(change, Fill):
            moved = {asset: after[asset] - balances[asset] for asset in after}
            moved["BNB"] = -Decimal(json.loads(change.receipt)["fees"].get("BNB", 0))
            assert Counter(moved) == changes_of(executed.pop(orders[change.order_id].client_id))
            booked.update(moved)
        balances = after
    unresolved = {event.detail for event in stage.read(Event) if event.kind == "unresolved"}
    unresolved |= {
        orders[each.order_id].client_id for each in stage.read(Unfilled) if each.cause == "unresolved"
    }
    assert set(executed) <= erased & unresolved, "a fill was lost"
    for order in executed.values():
        booked.update(changes_of(order))
    assert booked == saboteur.moved

    assert len(stage.read(Explanation)) == 3 * len(stage.read(Fill))
    scores = run.decisions().set_index("decided_at").score
    scores = scores[scores.index == scores.index.floor("4h")]
    assert len(scores) > 300
    assert scores.equals(
        replayed.decisions().set_index("decided_at").score[scores.index[0] : scores.index[-1]]
    )
    assert recompute_head(stage.store) == run.ledger.head()
    return Counter(fills=len(stage.read(Fill)), erased_fills=len(executed), unresolved_orders=len(unresolved))


def test_no_order_is_repeated_and_no_fill_is_lost(tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.paper.victim"])
    tally, outcome, steps = Counter(), Counter(), cycle([*KILL_STEPS, *AT_THE_EXCHANGE])
    kills = {f"SIGKILL at: {step}" for step in (*KILL_STEPS, *AT_THE_EXCHANGE)}
    for seed in count():
        candles = random_candles(seed, count=1400, reversal=0.2)
        replayed = whybt.backtest(
            data=as_frame(candles), overrides=[*SERIES, *ACTIVE], out=tmp_path / f"replay{seed}"
        )
        with Stage(
            tmp_path / f"run{seed}", candles=candles, clock=SharedClock(START + 250, context)
        ) as stage:
            saboteur = Saboteur(stage, seed, tally)
            survive(stage, saboteur, steps, context)
            outcome += audit(stage, saboteur, replayed)
        if tally.total() >= WANTED and kills <= set(tally):
            break
        assert seed < WANTED, f"never struck: {kills - set(tally)}"
    print(f"\n{tally.total()} faults in {seed + 1} runs; {dict(outcome)}", *sorted(tally.items()), sep="\n")
