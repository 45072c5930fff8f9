"""One decision, told as a short answer to a trader."""

import textwrap
from collections.abc import Mapping

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry
from whybt.reports.reasons import strength, why
from whybt.reports.shap_table import drivers
from whybt.reports.terminal import SYNTHETIC, amount, counted, moment
from whybt.reports.whatif import outcome
from whybt.signals.catalogue import Feature
from whybt.signals.gate import kept

_WIDTH = 100
_MOST_EDGES = 20


def tell(entry: Entry, features: Mapping[str, Feature], by: str = "group") -> str:
    """`by` is the level at which SHAP values are summed."""
    told = [_paragraph(title, text) for title, text in passages(entry)]
    drivers_at = 1 + bool(_size(entry))
    parts = [
        [SYNTHETIC] if entry["synthetic"] else [],
        headline(entry),
        *told[:drivers_at],
        drivers(entry, features, by),
        *told[drivers_at:],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def passages(entry: Entry) -> list[tuple[str, str]]:
    """The title and the text of each paragraph that has something to say."""
    found = [
        ("Why", why(entry)),
        ("Size", _size(entry)),
        ("Classes", _classes(entry)),
        ("Stale", _stale(entry)),
        ("Members", _votes(entry)),
        ("What if", _what_if(entry)),
        ("Counterfactual", _counterfactual(entry)),
        ("Edges", _edges(entry)),
        *((name, compact_json(answer)) for name, answer in entry["custom"].items()),
        *((name, f"This explainer failed: {error}") for name, error in entry["failed"].items()),
        ("Not recomputed", entry.get("not_recomputed", "")),
        ("Model", about_model(entry["model"])),
    ]
    return [(title, text) for title, text in found if text]


def _paragraph(title: str, text: str) -> list[str]:
    return textwrap.wrap(f"{title}: {text}", _WIDTH, subsequent_indent="  ")


def one_line(trade: Entry) -> str:
    """A trade and its cause, for a log or a notification."""
    driver = main_driver(trade)
    return f"{_fill(trade)} {why(trade)}{f' Main driver: {driver}.' if driver else ''}"


def main_driver(trade: Entry) -> str:
    """The group that pushed most in the direction of a trade that the signal made."""
    if not trade["shap"] or not trade["shap"]["values"] or trade["reason"] != "signal":
        return ""
    pushes: dict[str, float] = trade["shap"]["groups"] | {"Base value": trade["shap"]["base_value"]}
    return max(pushes, key=lambda group: pushes[group] * (1 if trade["side"] == "buy" else -1))


def headline(entry: Entry) -> list[str]:
    decided = moment(entry["decided_at"])
    if "id" not in entry:
        return [f"No trade in {entry['symbol']} at {decided} UTC."]
    filled = "the next open" if entry["filled_at"] == entry["decided_at"] else moment(entry["filled_at"])
    price = f" at {amount(entry['order_price'])}" if entry["order_price"] else ""
    bracket = (
        f", an exit of the bracket of order {entry['parent_order_id']}" if entry["parent_order_id"] else ""
    )
    order = f"It was a {entry['order_kind']} order{price}{bracket}." * (entry["order_kind"] != "market")
    filled = moment(entry["filled_at"]) if order else filled
    return [_fill(entry), f"Decided at {decided} UTC and filled at {filled}. {order}".rstrip()]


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


def _size(entry: Entry) -> str:
    if entry["action"] != "buy" or (entry["share"] or 1) == 1:
        return ""
    market = (
        f", with the market's volatility at {entry['volatility']:.0%} a year" if entry["volatility"] else ""
    )
    return f"{entry['share']:.1%} of the cash{market}."


def _classes(entry: Entry) -> str:
    classes = (entry["shap"] or {}).get("classes", {})
    return ", ".join(f"{name} {share:.1%}" for name, share in classes.items()) + "." * bool(classes)


def _stale(entry: Entry) -> str:
    stale = (entry["shap"] or {}).get("stale", {})
    return " ".join(
        f"The newest row of the table {name} dated from {moment(at)}." for name, at in stale.items()
    )


def _votes(entry: Entry) -> str:
    members = (entry["shap"] or {}).get("members", ())
    vote = bool(members) and entry["model"]["method"] == "vote"
    return "; ".join(
        f"{number} gave {strength(entry | each)} with weight {each['weight']:.3g}"
        + (" and the casting vote" if vote and each["share"] else "")
        for number, each in enumerate(members, start=1)
    ) + "." * bool(members)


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
    if not what_if["signal_decided"] and entry["reason"] != "own_strategy":
        sentences.append("This band is the signal's, and did not decide the outcome.")
    return " ".join(sentences)


def _counterfactual(entry: Entry) -> str:
    found = (entry["what_if"] or {}).get("counterfactual")
    return outcome(found, entry["model"]["unit"]) if found else ""


def _other_outcome(entry: Entry) -> str:
    if entry["reason"] == "signal" and not entry["what_if"]["guarded"]:
        return f"It would not have {'bought' if entry['action'] == 'buy' else 'sold'}"
    if len(set(entry["model"]["thresholds"].values())) > 1:
        return f"The signal would not have been {entry['what_if']['signal']}"
    return f"The signal would have been {'down' if entry['what_if']['signal'] == 'up' else 'up'}"


def _edges(entry: Entry) -> str:
    if not entry["edges"]:
        return entry["edges_note"] or ""
    shown = [
        f"{edge['source']}={edge['weight']:+.3g}{kept(edge.get('stability'))}"
        for place, edge in enumerate(entry["edges"])
        if place < _MOST_EDGES or edge["needed_by_filter"]
    ]
    rest = len(entry["edges"]) - len(shown)
    weaker = f", and {counted(rest, 'weaker one')}" * bool(rest)
    return f"{entry['edges_note']} Edges into the target: {', '.join(shown)}{weaker}."


def about_model(model: Entry | None) -> str:
    if not model or not model["rows"]:
        return str(model["hash"][:12]) if model else ""
    kind = model.get("estimator", model["provider"])
    if kind in ("notears_linear", "notears_mlp", "dynotears"):
        kind = f"{kind}, " * (kind != "notears_linear") + f"alpha {model['alpha']:.3g}"
    return (
        f"{model['hash'][:12]}, {kind}, fitted on {model['rows']:,} candles "
        f"from {model['trained_from'][:10]} to {model['trained_until'][:10]}."
    )
