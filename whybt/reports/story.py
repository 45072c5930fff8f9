"""One decision, told as a short answer to a trader."""

import textwrap
from collections.abc import Mapping

from whybt.jsontext import compact_json
from whybt.ledger.entries import Entry
from whybt.ledger.records import STOPS
from whybt.reports.terminal import SYNTHETIC, amount, chance, moment, table
from whybt.reports.whatif import outcome
from whybt.signals.catalogue import Feature
from whybt.signals.catalogue.feature import SUMS

_WIDTH = 100
_UNFILLED = {
    "below_minimum": "at the next open it was below the minimum order",
    "no_next_candle": "the run ended before the next candle",
    "deferred": "the venue refused it for the time being",
    "rejected": "the venue rejected it",
    "expired": "it expired with nothing filled",
    "not_placed": "it never reached the venue",
    "unresolved": "the venue was reset before its outcome was known",
    "cancelled": "it was cancelled",
    "pending": "its outcome is not known yet",
}
_RULES = {
    "filter_closed": "The causal filter was closed",
    "max_drawdown": "The account had reached its drawdown limit",
    "daily_loss": "The account had reached its daily loss limit",
    "stop_loss": "The close had reached the stop-loss",
    "take_profit": "The close had reached the take-profit",
    "trailing_stop": "The close had reached the trailing stop",
    "stopped_out": "A stop had closed the last position, and the signal had been up ever since",
    "too_volatile": "The market was too volatile to buy",
    "flatten": "The operator had asked to flatten",
    "halted": "The operator had halted the run",
    "stale_data": "The candle was too old to buy on",
    "price_gap": "The venue's price was too far from the close",
    "missed": "The run could not act before the next candle closed",
    "unresolved_order": "An earlier order was unresolved",
    "below_minimum": "An order would have been below the minimum or one lot",
}


def tell(entry: Entry, features: Mapping[str, Feature], by: str = "group") -> str:
    """`by` is the level at which SHAP values are summed."""
    told = [_paragraph(title, text) for title, text in passages(entry)]
    drivers_at = 1 + bool(_size(entry))
    parts = [
        [SYNTHETIC] if entry["synthetic"] else [],
        headline(entry),
        *told[:drivers_at],
        _drivers(entry, features, by),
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


def strength(entry: Entry) -> str:
    """The score in a few characters: a chance, a forecast return or a margin."""
    model, score = entry["model"], entry["score"]
    if not model or model["provider"] == "buy_and_hold":
        return ""
    return (
        chance(score)
        if model["unit"] == "log-odds"
        else f"{score:+.3%}"
        if model["unit"] == "return"
        else f"{score:+.3g}"
    )


def _signal(entry: Entry) -> str:
    model, figure = entry["model"], strength(entry)
    if not figure:
        return "up, as this provider's always is"
    when = "next" if model["horizon"] == 1 else f"{model['horizon']} candles on"
    meaning = {
        "log-odds": f"a {figure} chance of {model.get('event', f'a higher close {when}')}",
        "return": f"a forecast return of {figure} to the {'next close' if when == 'next' else f'close {when}'}",
        "margin": f"a margin of {figure}",
    }
    return f"{entry['signal']}, {meaning[model['unit']]}"


def why(entry: Entry) -> str:
    reason = entry["reason"]
    if reason == "own_strategy":
        did = "placed no order" if entry["action"] == "hold" else "placed this order by its own rules"
        closed = "" if entry["filter_open"] else " The causal filter was closed."
        saw = (
            f"The signal then was {_signal(entry)}.{closed}"
            if entry["model"]
            else "There was no signal then."
        )
        text = f"Your strategy {did}. {saw}"
    elif reason in _RULES:
        level = (
            f", a {'price' if reason in STOPS else 'value'} of {amount(entry['level'])}"
            if entry["level"]
            else ""
        )
        level = f", at {entry['volatility']:.0%} a year" if reason == "too_volatile" else level
        did = "did not trade" if entry["action"] == "hold" else "had to sell"
        text = f"{_RULES[reason]}{level}, so the strategy {did}. "
        text += f"The model did not decide this; its signal was {_signal(entry)}."
    else:
        position = {
            "already_long": ", and the position was already open",
            "already_flat": ", and nothing was held",
            "neutral": ", which lies between the exit and the entry threshold",
        }
        text = f"The signal was {_signal(entry)}{position.get(reason, '')}."
    if entry.get("unfilled"):
        text += f" It ordered a {entry['action']}, but {_UNFILLED[entry['unfilled']]}."
    return text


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


def _drivers(entry: Entry, features: Mapping[str, Feature], by: str) -> list[str]:
    shap = entry["shap"]
    if not shap or not shap["values"]:
        return []
    unit, (up, down) = entry["model"]["unit"], entry["model"]["thresholds"].values()
    layout = "+.3%" if unit == "return" else "+.3f"
    up, down = (format(each, layout) if each else "0" for each in (up, down))
    limits = f"up if above {up}" + (f", down at {down} or less" if up != down else "")
    # A model that came trained is compared with recent candles.
    training = "training " * bool(entry["model"]["rows"])
    groups = sorted((item for item in shap[SUMS[by]].items() if item[1]), key=lambda item: -abs(item[1]))
    window = entry["model"].get("window")

    def members(group: str) -> str:
        if not window:
            return _members(entry, group, features, by)
        # The last value of a whole series would say little, so each series' own part is shown.
        own = {name: value for name, value in shap["values"].items() if getattr(features[name], by) == group}
        return (
            ""
            if list(own) == [group]
            else ", ".join(f"{name} {value:{layout}}" for name, value in own.items())
        )

    rows = [
        *((group, format(value, layout), members(group)) for group, value in groups),
        ("Base value", format(shap["base_value"], layout), f"the score of a typical {training}candle"),
        ("Score", format(entry["score"], layout), limits),
    ]
    how = f"each series over the last {window} candles" if window else "typical values in brackets"
    return [f"Drivers of the signal (SHAP values in {unit}; {how}):", *table(rows, "<><")]


def _members(entry: Entry, group: str, features: Mapping[str, Feature], by: str) -> str:
    """The feature that pushes the group's way most, and the next largest, in market units."""
    shap = entry["shap"]
    base, quote = entry["symbol"].split("/")
    units = {"base": f" {base}", "quote": f" {quote}", "index": ""}

    def describe(name: str) -> str:
        if None in (shap["inputs"][name], shap["typical"][name]):
            return f"{name} {'missing' if shap['inputs'][name] is None else amount(shap['inputs'][name], 3)}"
        pairs = ([amount(shap[key][name], digits) for key in ("inputs", "typical")] for digits in range(3, 9))
        actual, typical = next(
            (pair for pair in pairs if pair[0] != pair[1]), [amount(shap["inputs"][name])] * 2
        )
        return f"{name} {actual}{units[features[name].unit]} ({typical})"

    pushes = {
        name: value / shap[SUMS[by]][group]
        for name, value in shap["values"].items()
        if value and getattr(features[name], by) == group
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
    weights = ", ".join(f"{edge['source']}={edge['weight']:+.3g}" for edge in entry["edges"])
    return f"{entry['edges_note']} Edges into the target: {weights}."


def about_model(model: Entry | None) -> str:
    if not model or not model["rows"]:
        return str(model["hash"][:12]) if model else ""
    kind = (
        f"alpha {model['alpha']:.3g}"
        if model["provider"] == "notears_linear"
        else model.get("estimator", model["provider"])
    )
    return (
        f"{model['hash'][:12]}, {kind}, fitted on {model['rows']:,} candles "
        f"from {model['trained_from'][:10]} to {model['trained_until'][:10]}."
    )
