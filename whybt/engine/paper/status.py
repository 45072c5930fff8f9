"""How a run is doing, read from its ledger while it runs."""

from typing import Any

from whybt.engine.paper.state import RunState, State
from whybt.ledger.mailbox import last_beat
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Candle, Fill, Restatement
from whybt.market.clock import now
from whybt.market.costs import plain
from whybt.market.times import SECOND, iso

# A run beats every 10 s, but may spend several request timeouts in one step.
_SILENCE = 120 * SECOND


def status(ledger: Ledger) -> dict[str, Any]:
    """`problems` is empty if the run is trading normally or has finished. Several symbols are under `symbols`."""
    state, heartbeat = RunState(ledger), last_beat(ledger)
    phase = "running" if state.phase == "started" else state.phase
    if phase == "running" and (not heartbeat or now() - heartbeat.at > _SILENCE):
        phase = "silent"
    trouble = heartbeat.trouble if heartbeat and phase == "running" else None
    problems = {
        "The run is stopped.": phase == "stopped",
        "The run has no heartbeat: it was killed, or it hangs.": phase == "silent",
        f"The run is waiting: {trouble}.": trouble,
    }
    parts = [_of_symbol(view, state.symbols[view.market.symbol], phase) for view in ledger.by_symbol()]
    found = (
        parts[0] if len(parts) == 1 else _of_all(parts, sum(wallet.account.cash for wallet in state.wallets))
    )
    return {
        "mode": ledger.header.mode,
        "venue": state.symbols[parts[0]["symbol"]].config.paper.venue
        if ledger.header.mode == "paper"
        else None,
        "synthetic": ledger.synthetic,
        "state": phase,
        "heartbeat": heartbeat and iso(heartbeat.at),
        **found,
        "problems": [text for text, present in problems.items() if present] + found["problems"],
    }


def _of_all(parts: list[dict[str, Any]], budget: float) -> dict[str, Any]:
    totals = {key: sum(part[key] for part in parts) for key in ("cash", "value", "profit", "trades")}
    problems = [f"{part['symbol']}: {text}" for part in parts for text in part["problems"]]
    symbols = {part["symbol"]: part for part in parts}
    return {
        "symbol": ", ".join(symbols),
        **totals,
        "return": totals["profit"] / budget,
        "problems": problems,
        "symbols": symbols,
    }


def _of_symbol(ledger: Ledger, state: State, phase: str) -> dict[str, Any]:
    market, fills = ledger.market, ledger.read(Fill)
    wallet, decision, candle = state.wallet, state.decision, ledger.first(Candle, newest=True)
    other_fees = sum(float(fill.other_fees) for fill in fills)
    value = float(wallet.cash) + float(wallet.position) * (candle.close if candle else 0) - other_fees
    order, unfilled = wallet.open_order, state.unfilled
    profit = value - wallet.account.cash + sum(float(each.written_off) for each in ledger.read(Restatement))
    problems = {
        "An order is unresolved, and nothing is traded until it turns up or whybt settle is run.": wallet.unresolved,
        f"The last order did not fill ({unfilled and (unfilled.detail or unfilled.cause)}).": unfilled,
        "The account is too small for the minimum order.": decision and decision.reason == "below_minimum",
        "The run was asked to flatten, and still holds a position.": state.guards.flattening
        and candle
        and wallet.quote("sell", candle.close),
        state.table_fault or "": state.table_fault,
        "The operator halted the run. whybt resume lifts that.": state.guards.halted,
        "The drawdown limit halted the run. whybt resume lifts that.": state.guards.tripped()[0]
        == "max_drawdown",
    }
    return {
        "symbol": market.symbol,
        "problems": [text for text, present in problems.items() if present and phase != "finished"],
        "cash": float(wallet.cash),
        "position": float(wallet.position),
        "value": value,
        "profit": profit,
        "return": profit / wallet.account.cash,
        "trades": len(fills),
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
