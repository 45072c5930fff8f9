"""One decision, told as a short answer to a trader."""

import textwrap

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry
from whybt.reports.terminal import SYNTHETIC, amount, chance, moment, table
from whybt.signals.catalogue import FEATURES

_WIDTH = 100
_UNFILLED = {
    "below_minimum": "at the next open it was below the minimum order",
    "no_next_candle": "the run ended before the next candle",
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


def _headline(entry: Entry) -> list[str]:
    base, quote = entry["symbol"].split("/")
    decided = moment(entry["decided_at"])
    if "id" not in entry:
        return [f"No trade in {entry['symbol']} at {decided} UTC."]
    verb, quantity = "bought" if entry["side"] == "buy" else "sold", amount(entry["quantity"])
    filled = (
        "" if entry["filled_at"] == entry["decided_at"] else f" ({moment(entry['filled_at'])}, after a gap)"
    )
    return [
        f"Trade {entry['id']}: {verb} {quantity} {base} at {amount(entry['price'])} {quote}, "
        f"fee {amount(entry['fee'], 3)} {entry['fee_currency']}.",
        f"Decided at {decided} UTC and filled at the next open{filled}.",
    ]


def _why(entry: Entry) -> str:
    score = entry["score"]
    signal = f"{'up' if score > 0 else 'down'}, a {chance(score)} chance of a higher close next"
    text = {
        "signal": f"The signal was {signal}.",
        "already_long": f"The signal was {signal}, and the position was already open.",
        "already_flat": f"The signal was {signal}, and there was no position to sell.",
        "below_minimum": f"An order would have been below the minimum or one lot. The signal was {signal}.",
        "filter_closed": "The causal filter was closed, so the strategy "
        + ("stayed out" if entry["action"] == "hold" else "had to sell")
        + f". The model did not decide this; its signal was {signal}.",
    }[entry["reason"]]
    if entry.get("unfilled"):
        text += f" An order to {entry['action']} was placed, but {_UNFILLED[entry['unfilled']]}."
    return text


def _drivers(entry: Entry) -> list[str]:
    shap = entry["shap"]
    if not shap:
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
        actual, typical = (amount(shap[key][name], 3) for key in ("inputs", "typical"))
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
    if entry["reason"] == "signal":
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
