"""A run's status, the checks, and a comparison of runs, as text."""

from collections.abc import Sequence
from typing import Any

from whybt.reports.terminal import SYNTHETIC, amount, moment, number, table


def status_text(status: dict[str, Any]) -> str:
    where = f" on the {status['venue']} venue" if status["venue"] else ""
    lines = [f"{status['symbol']} {status['mode']} run{where}: {status['state']}"]
    if "symbols" in status:
        for symbol, part in status["symbols"].items():
            lines += [symbol, *_holdings(part)]
        lines.append("Together: value {value:,.2f}, profit {profit:+,.2f} ({return:+.2%})".format(**status))
    else:
        lines += _holdings(status)
    lines += [f"Heartbeat at {moment(status['heartbeat'])} UTC."] if status["heartbeat"] else []
    return "\n".join([SYNTHETIC] * status["synthetic"] + lines + status["problems"])


def _holdings(status: dict[str, Any]) -> list[str]:
    base, quote = status["symbol"].split("/")
    last, order = status["last_decision"], status["open_order"]
    rows = {
        "Position": f"{amount(status['position'])} {base}",
        "Cash": f"{status['cash']:,.2f} {quote}",
        "Value": f"{status['value']:,.2f} {quote} at the last close",
        "Profit": f"{status['profit']:+,.2f} {quote} ({status['return']:+.2%}) in {status['trades']:,} trades",
        "Last decision": last and f"{moment(last['decided_at'])} UTC: {last['action']} ({last['reason']})",
        "Next decision": status["next_decision"] and f"{moment(status['next_decision'])} UTC",
        "Open order": order
        and f"{order['id']}: {order['side']} with {order['amount']} {quote if order['side'] == 'buy' else base}, "
        f"client id {order['client_id']}",
    }
    return table([(label, text) for label, text in rows.items() if text], "<<")


def preflight_text(checks: Sequence[dict[str, Any]]) -> str:
    return "\n".join(
        table([("ok" if c["passed"] else "FAILED", c["name"], c["detail"]) for c in checks], "<<<")
    )


def check_text(found: dict[str, Any]) -> str:
    market = "a synthetic market" if found["synthetic"] else found["symbol"]
    provider = f" and the provider {found['provider']}" if found["provider"] else ""
    lines = [
        f"Tested {len(found['features'])} features{provider} on {found['candles']:,} candles of {market}."
    ]
    lines += [f"{each['kind'].replace('_', '-').upper()}  {each['text']}" for each in found["faults"]]
    if found["notes"]:
        names = ", ".join(each["subject"] for each in found["notes"])
        lines.append(
            f"These depend on data.history_start, for a while or by design, and a run keeps that fixed: {names}."
        )
    return "\n".join([*lines, "Passed." if found["passed"] else "Failed."])


def diff_text(found: dict[str, Any]) -> str:
    if "symbols" in found:
        return "\n\n".join(f"{symbol}\n{diff_text(each)}" for symbol, each in found["symbols"].items())
    span = f"{found['decisions']:,} decisions from {moment(found['first'])} to {moment(found['last'])} UTC"
    if parting := found["first_difference"]:
        lines = [
            f"The runs differ on {found['differing']:,} of {span}.",
            f"First at {moment(parting['decided_at'])}, on the candle of {moment(parting['candle'])}:",
            *table(list(map(_decision_row, ("first", "second"), parting["decisions"])), "<<"),
            f"Cause: {parting['cause']}.",
        ]
    else:
        lines = [
            f"The runs have the same score and action on all {span}, across {found['models']:,} models.",
            f"Largest difference of scores: {found['largest_score_difference']:.3g}.",
        ]
    lines += [f"Setting {key}: {one!r} against {other!r}." for key, (one, other) in found["settings"].items()]
    if any(outside := found["outside_common_span"]):
        lines.append("Not compared, as only one run covers them: {:,} and {:,} decisions.".format(*outside))
    return "\n".join([SYNTHETIC] * found["synthetic"] + lines)


def _decision_row(name: str, decision: dict[str, Any] | None) -> tuple[str, str]:
    return name, "{action} ({reason}), score ".format(**decision) + number(
        decision["score"], "+.9f"
    ) if decision else "no decision"
