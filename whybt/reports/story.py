"""One decision, told as a short answer to a trader."""

import textwrap

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry
from whybt.reports.terminal import SYNTHETIC, amount, chance, moment, table
from whybt.signals.catalogue import FEATURES
from whybt.signals.provider import is_up

_WIDTH = 100
_UNFILLED = {
    "below_minimum": "at the next open it was below the minimum order",
    "no_next_candle": "the run ended before the next candle",
    "deferred": "the venue refused it for the time being",
    "rejected": "the venue rejected it",
    "expired": "it expired with nothing filled",
    "not_placed": "it never reached the venue",
    "unresolved": "the venue was reset before its outcome was known",
    "pending": "its outcome is not known yet",
}
_RULES = {
    "filter_closed": "The causal filter was closed",
    "max_drawdown": "The account had reached its drawdown limit",
    "daily_loss": "The account had reached its daily loss limit",
    "flatten": "The operator had asked to flatten",
    "halted": "The operator had halted the run",
    "stale_data": "The candle was too old to buy on",
    "price_gap": "The venue's price was too far from the close",
    "missed": "The run could not act before the next candle closed",
    "unresolved_order": "An earlier order was unresolved",
    "below_minimum": "An order would have been below the minimum or one lot",
}


def tell(entry: Entry) -> str:
    parts = [
        [SYNTHETIC] if entry["synthetic"] else [],
        _headline(entry),
        _paragraph("Why", _why(entry)),
        _drivers(entry),
        _paragraph("What if", _what_if(entry)),
        _paragraph("Edges", _edges(entry)),
        *(_paragraph(name, compact_json(answer)) for name, answer in entry["custom"].items()),
        *(_paragraph(name, f"This explainer failed: {error}") for name, error in entry["failed"].items()),
        _paragraph("Model", _model(entry["model"])),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _paragraph(title: str, text: str) -> list[str]:
    return textwrap.wrap(f"{title}: {text}", _WIDTH, subsequent_indent="  ") if text else []


def one_line(trade: Entry) -> str:
    """A trade and its cause, for a log or a notification."""
    driver = main_driver(trade)
    return f"{_fill(trade)} {_why(trade)}{f' Main driver: {driver}.' if driver else ''}"


def main_driver(trade: Entry) -> str:
    """The group that pushed most in the direction of a trade that the signal made."""
    if not trade["shap"] or not trade["shap"]["values"] or trade["reason"] != "signal":
        return ""
    pushes: dict[str, float] = trade["shap"]["groups"] | {"Base value": trade["shap"]["base_value"]}
    return max(pushes, key=lambda group: pushes[group] * (1 if trade["side"] == "buy" else -1))


def _headline(entry: Entry) -> list[str]:
    decided = moment(entry["decided_at"])
    if "id" not in entry:
        return [f"No trade in {entry['symbol']} at {decided} UTC."]
    filled = "the next open" if entry["filled_at"] == entry["decided_at"] else moment(entry["filled_at"])
    return [_fill(entry), f"Decided at {decided} UTC and filled at {filled}."]


def _fill(trade: Entry) -> str:
    base, quote = trade["symbol"].split("/")
    verb = "bought" if trade["side"] == "buy" else "sold"
    paid = trade["receipt"]["fees"] if trade["receipt"] else {trade["fee_currency"]: trade["fee"]}
    fees = " and ".join(f"{amount(float(fee), 3)} {asset}" for asset, fee in paid.items())
    in_part = (
        " Part of the order expired." if trade["receipt"] and trade["receipt"]["status"] != "FILLED" else ""
    )
    size = f"{amount(trade['quantity'])} {base} at {amount(trade['price'])} {quote}"
    return f"Trade {trade['id']}: {verb} {size}, fee {fees}.{in_part}"


def _why(entry: Entry) -> str:
    score, reason = entry["score"], entry["reason"]
    signal = f"{'up' if is_up(score) else 'down'}, a {chance(score)} chance of a higher close next"
    if not entry["model"]["alpha"]:
        signal = "up, as this provider's always is"
    if reason in _RULES:
        level = ((entry["what_if"] or {}).get("rule_level") or {}).get("account_value")
        rule = _RULES[reason] + (f", a value of {amount(level)}" if level else "")
        outcome = "did not trade" if entry["action"] == "hold" else "had to sell"
        text = f"{rule}, so the strategy {outcome}. The model did not decide this; its signal was {signal}."
    else:
        position = {
            "already_long": ", and the position was already open",
            "already_flat": ", and nothing was held",
        }
        text = f"The signal was {signal}{position.get(reason, '')}."
    if entry.get("unfilled"):
        text += f" It ordered a {entry['action']}, but {_UNFILLED[entry['unfilled']]}."
    return text


def _drivers(entry: Entry) -> list[str]:
    shap = entry["shap"]
    if not shap or not shap["values"]:
        return []
    groups = sorted((item for item in shap["groups"].items() if item[1]), key=lambda item: -abs(item[1]))
    rows = [
        *((group, f"{value:+.3f}", _members(entry, group)) for group, value in groups),
        ("Base value", f"{shap['base_value']:+.3f}", "the score of a typical training candle"),
        ("Score", f"{entry['score']:+.3f}", "up if above 0"),
    ]
    return [
        "Drivers of the signal (SHAP values in log-odds; typical values in brackets):",
        *table(rows, "<><"),
    ]


def _members(entry: Entry, group: str) -> str:
    """The feature that pushes the group's way most, and the next largest, in market units."""
    shap = entry["shap"]
    base, quote = entry["symbol"].split("/")
    units = {"base": f" {base}", "quote": f" {quote}", "index": ""}

    def describe(name: str) -> str:
        pairs = ([amount(shap[key][name], digits) for key in ("inputs", "typical")] for digits in range(3, 9))
        actual, typical = next(
            (pair for pair in pairs if pair[0] != pair[1]), [amount(shap["inputs"][name])] * 2
        )
        return f"{name} {actual}{units[FEATURES[name].unit]} ({typical})"

    pushes = {
        name: value / shap["groups"][group]
        for name, value in shap["values"].items()
        if value and FEATURES[name].group == group
    }
    lead = max(pushes, key=lambda name: pushes[name])
    second = max((name for name in pushes if name != lead), key=lambda name: abs(pushes[name]), default=None)
    if second is None:
        return describe(lead)
    return f"{describe(lead)}, {'and' if pushes[second] > 0 else 'offset by'} {describe(second)}"


def _what_if(entry: Entry) -> str:
    what_if = entry["what_if"]
    if not what_if:
        return ""
    close, reach = what_if["close"], f"{100 * what_if['search_range']:g}%"
    limits, quiet = [], []
    sides = zip(("below", "above"), what_if["close_band"], what_if["same_again"], strict=True)
    for side, edge, again in sides:
        if edge is None:
            quiet.append("lower" if side == "below" else "higher")
        else:
            until = "" if again is None else f" but not {side} {amount(again)}"
            limits.append(f"{side} {amount(edge)} ({edge / close - 1:+.2%}){until}")
    sentences = [f"The candle closed at {amount(close)}."]
    if limits:
        sentences.append(f"{_other_outcome(entry)} had the candle closed {', or '.join(limits)}.")
    if quiet:
        sentences.append(f"No {' or '.join(quiet)} close within {reach} changes the signal.")
    if not what_if["signal_decided"]:
        sentences.append("This band is the signal's, and did not decide the outcome.")
    return " ".join(sentences)


def _other_outcome(entry: Entry) -> str:
    if entry["reason"] == "signal" and not entry["what_if"]["guarded"]:
        return f"It would not have {'bought' if entry['action'] == 'buy' else 'sold'}"
    return f"The signal would have been {'down' if entry['what_if']['signal'] == 'up' else 'up'}"


def _edges(entry: Entry) -> str:
    if not entry["edges"]:
        return entry["edges_note"] or ""
    weights = ", ".join(f"{edge['source']}={edge['weight']:+.3g}" for edge in entry["edges"])
    return f"{entry['edges_note']} Edges into the target: {weights}."


def _model(model: Entry) -> str:
    if not model["alpha"]:
        return str(model["hash"][:12])
    return (
        f"{model['hash'][:12]}, alpha {model['alpha']:.3g}, fitted on {model['rows']:,} candles "
        f"from {model['trained_from'][:10]} to {model['trained_until'][:10]}."
    )
