"""A counterfactual in words, and SHAP values by lag. All is drawn from the entry alone."""

import textwrap
from collections.abc import Mapping
from typing import Any

from whybt.market.candles import FIELDS
from whybt.reasons import SIGNAL_REASONS
from whybt.reports.terminal import SYNTHETIC, amount, chance, counted, moment, table

Answer = Mapping[str, Any]

NO_INTERVAL = "The target band is what was asked for. It is not a confidence interval."

_LISTED = 8


def changes(answer: Answer) -> list[dict[str, Any]]:
    """Each value that differs, the largest first. Prices count against their range, and volume its peak."""
    actual, changed = answer["actual"], answer["changed"]
    spread = max(actual["high"]) - min(actual["low"])
    units = {name: (max(actual[name]) if name == "volume" else spread) or 1 for name in FIELDS}
    rows = [
        {
            "candle": moment(time),
            "series": name,
            "actual": old,
            "changed": new,
            "change": new / old - 1 if old else None,
        }
        for name in FIELDS
        for time, old, new in zip(answer["times"], actual[name], changed[name], strict=True)
        if old != new
    ]
    return sorted(rows, key=lambda row: -abs(row["changed"] - row["actual"]) / units[row["series"]])


def outcome(answer: Answer, unit: str) -> str:
    """A few sentences on what was found."""
    actual, changed, moved = answer["actual"], answer["changed"], changes(answer)
    values = counted(len(moved), "value")
    gives = f"{_score(changed['score'], unit)} in place of {_score(actual['score'], unit)}"
    if answer["goal"] == "band":
        new, old = (amount(each["forecast"][-1]) for each in (changed, actual))
        gives = f"a last forecast close of {new} in place of {old}, and a return of {gives}"
    if answer["goal"] is None:
        same = "stays" if changed["signal"] == actual["signal"] else "turns"
        return f"With {values} changed, the model gives {gives}. The signal {same} {changed['signal']}."
    if answer["status"] == "already_inside":
        return "The actual forecast lies in the band already."
    goal = "puts the forecast in the band" if answer["goal"] == "band" else "gives another signal"
    if answer["status"] == "failed":
        limits = _limits(answer["search"])
        return f"The search failed: it found no history {limits} that {goal}. The closest gives {gives}."
    goal = goal if answer["goal"] == "band" else f"turns the signal {changed['signal']}"
    largest, prices = moved[0], [abs(row["change"]) for row in moved if row["series"] != "volume"]
    limit = f", no price by more than {_percent(max(prices))}" if prices else ""
    return (
        f"The nearest history found that {goal} moves {values}{limit}. The main change is the "
        f"{largest['series']} of {largest['candle']}, from {amount(largest['actual'])} to "
        f"{amount(largest['changed'])}. Scored again, it gives {gives}."
    )


def answer_text(entry: Answer) -> str:
    answer = entry["counterfactual"]
    moved, steps = changes(answer), steps_of(answer)
    parts = [
        [SYNTHETIC] * entry["synthetic"],
        [heading_of(entry)],
        textwrap.wrap(outcome(answer, entry["model"]["unit"]), 100),
    ]
    if moved:
        rows = [
            (
                row["candle"],
                row["series"],
                amount(row["actual"]),
                amount(row["changed"]),
                _percent(row["change"], "+"),
            )
            for row in moved[:_LISTED]
        ]
        more = [f"  and {len(moved) - _LISTED:,} smaller ones, which --json lists"] * (len(moved) > _LISTED)
        parts.append([*table([("Candle", "Series", "Actual", "Changed", "Change"), *rows], "<<>>>"), *more])
    if steps:
        cells = [
            [each if isinstance(each, str) else "" if each is None else amount(each) for each in row.values()]
            for row in steps
        ]
        lines = table([[name.capitalize() for name in steps[0]], *cells], "<" + ">" * (len(steps[0]) - 1))
        parts.append(["Forecast closes:", *lines, *[NO_INTERVAL] * bool(answer["target_band"])])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def lags_text(entry: Answer) -> str:
    layout = "+.4%" if entry["model"]["unit"] == "return" else "+.4f"
    values, errors = entry["values"], entry["standard_errors"]
    cells = sorted(
        ((name, lag) for name in values for lag in range(len(values[name]))),
        key=lambda at: -abs(values[at[0]][at[1]]),
    )
    listed, rest = cells[: 2 * _LISTED], sum(values[name][lag] for name, lag in cells[2 * _LISTED :])
    rows = [
        ("Feature", "Lag", "SHAP", "Error"),
        *(
            (
                name,
                str(lag),
                format(values[name][lag], layout),
                format(errors[name][lag], layout[1:]) if errors else "",
            )
            for name, lag in listed
        ),
        *[(f"{len(cells) - len(listed):,} others", "", format(rest, layout), "")]
        * (len(cells) > len(listed)),
        ("Base value", "", format(entry["base_value"], layout), ""),
        ("Score", "", format(entry["score"], layout), ""),
    ]
    how = f"SHAP values by feature and lag ({entry['method']}). Lag 0 is the deciding candle."
    if not entry["method"].startswith("linear"):
        how += (
            "\nThe players differ from the trade's, so a feature's lags need not add up to its stored value."
        )
    return "\n".join([*[SYNTHETIC] * entry["synthetic"], heading_of(entry), how, *table(rows, "<>>>")])


def steps_of(answer: Answer) -> list[dict[str, Any]]:
    columns = {"candle": list(map(moment, answer["forecast_times"]))}
    columns |= {name: answer[name]["forecast"] for name in ("actual", "changed")}
    if band := answer["target_band"]:
        columns |= {"band from": band["low"], "band to": band["high"]}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _limits(search: Answer) -> str:
    series = search["series"]
    notes = [f"only {' and '.join(series)} varied"] * (len(series) < len(FIELDS))
    if {"open", "close"} & set(series) and not {"high", "low"} & set(series):
        notes.append("inside each candle's fixed range")
    notes += ["the last close held"] * search.get("hold_close", False)
    span = "the last candle" if search["candles"] == 1 else f"the last {search['candles']} candles"
    return f"within {100 * search['reach']:g}% of the actual prices ({', '.join([span, *notes])})"


def heading_of(entry: Answer) -> str:
    which = f"Trade {entry['id']}" if entry["id"] else "The decision"
    by_signal = entry["reason"] in SIGNAL_REASONS
    ruled = "" if by_signal else f". The model did not decide this ({entry['reason'].replace('_', ' ')})."
    return f"{which}: {entry['action']} {entry['symbol']} at {moment(entry['decided_at'])} UTC{ruled}"


def _score(score: float, unit: str) -> str:
    if unit == "return":
        return _percent(score, "+")
    return f"a {chance(score)} chance" if unit == "log-odds" else f"{score:+.3g}"


def _percent(share: float | None, sign: str = "") -> str:
    if share is None:
        return ""
    return (sign if share > 0 else "") + amount(100 * share, 3) + "%"
