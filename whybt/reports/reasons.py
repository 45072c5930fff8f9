"""Why a decision came out as it did, in a sentence or two."""

from whybt.ledger.entries import Entry
from whybt.reasons import STOPS
from whybt.reports.terminal import amount, chance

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


def strength(entry: Entry) -> str:
    """The score in a few characters: a chance, a forecast return or a margin."""
    model, score = entry["model"], entry["score"]
    if not model or model["provider"] == "buy_and_hold":
        return ""
    if model["unit"] == "log-odds":
        return chance(score)
    return format(score, "+.3%" if model["unit"] == "return" else "+.3g")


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
