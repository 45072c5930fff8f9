"""How a run is doing, read from its ledger while it runs."""

from typing import Any

from whybt.engine.journal import stored_config
from whybt.engine.paper.state import KINDS, State
from whybt.ledger.mailbox import last_beat
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Candle, Fill, Restatement
from whybt.market.clock import now
from whybt.market.costs import plain
from whybt.market.times import SECOND, iso

# A run beats every 10 s, but may spend several request timeouts in one step.
_SILENCE = 120 * SECOND


def state_of(ledger: Ledger) -> State:
    state = State(ledger, stored_config(ledger))
    for record in ledger.in_order(*KINDS):
        state.restore(record)
    return state


def status(ledger: Ledger) -> dict[str, Any]:
    """`problems` is empty if the run is trading normally or has finished."""
    state, market, heartbeat = state_of(ledger), ledger.market, last_beat(ledger)
    wallet, decision, candle = state.wallet, state.decision, ledger.first(Candle, newest=True)
    other_fees = sum(float(fill.other_fees) for fill in ledger.read(Fill))
    value = float(wallet.cash) + float(wallet.position) * (candle.close if candle else 0) - other_fees
    phase = "running" if state.phase == "started" else state.phase
    if phase == "running" and (not heartbeat or now() - heartbeat.at > _SILENCE):
        phase = "silent"
    order, unfilled = wallet.open_order, state.unfilled
    profit = value - wallet.account.cash + sum(float(each.written_off) for each in ledger.read(Restatement))
    problems = {
        "The run is stopped.": phase == "stopped",
        "The run has no heartbeat: it was killed, or it hangs.": phase == "silent",
        f"The run is waiting: {heartbeat and heartbeat.trouble}.": phase == "running"
        and heartbeat
        and heartbeat.trouble,
        "An order is unresolved, and nothing is traded until it turns up or whybt settle is run.": wallet.unresolved,
        f"The last order did not fill ({unfilled and (unfilled.detail or unfilled.cause)}).": unfilled,
        "The account is too small for the minimum order.": decision and decision.reason == "below_minimum",
        "The run was asked to flatten, and still holds a position.": state.guards.flattening
        and candle
        and wallet.quote("sell", candle.close),
        "The operator halted the run. whybt resume lifts that.": state.guards.halted,
        "The drawdown limit halted the run. whybt resume lifts that.": state.guards.tripped()[0]
        == "max_drawdown",
    }
    return {
        "mode": ledger.header.mode,
        "venue": stored_config(ledger).paper.venue if ledger.header.mode == "paper" else None,
        "symbol": market.symbol,
        "synthetic": market.synthetic,
        "state": phase,
        "problems": [text for text, present in problems.items() if present and phase != "finished"],
        "heartbeat": heartbeat and iso(heartbeat.at),
        "cash": float(wallet.cash),
        "position": float(wallet.position),
        "value": value,
        "profit": profit,
        "return": profit / wallet.account.cash,
        "trades": wallet.last_fill_id,
        "last_decision": decision
        and {"decided_at": iso(decision.decided_at), "action": decision.action, "reason": decision.reason},
        "next_decision": None
        if phase == "finished" or not candle
        else iso(candle.time + 2 * market.timeframe),
        "open_order": order
        and {
            "id": order.id,
            "client_id": order.client_id,
            "side": order.side,
            "decided_at": iso(order.decided_at),
            "amount": plain(order.spend or order.quantity or wallet.cash),
            "unresolved": wallet.unresolved,
        },
    }
