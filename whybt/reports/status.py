"""A run's status as text."""

from typing import Any

from whybt.reports.terminal import SYNTHETIC, amount, counted, moment, table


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
        "Profit": f"{status['profit']:+,.2f} {quote} ({status['return']:+.2%}) in {counted(status['trades'], 'trade')}",
        "Last decision": last and f"{moment(last['decided_at'])} UTC: {last['action']} ({last['reason']})",
        "Next decision": status["next_decision"] and f"{moment(status['next_decision'])} UTC",
        "Open order": order
        and f"{order['id']}: {order['side']} with {order['amount']} {quote if order['side'] == 'buy' else base}, "
        f"client id {order['client_id']}",
    }
    return table([(label, text) for label, text in rows.items() if text], "<<")
