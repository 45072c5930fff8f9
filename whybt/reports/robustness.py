"""A robustness study in plain words. The terminal, its own page and a run's report all show these sections."""

import textwrap
from collections import defaultdict
from functools import partial
from typing import Any

from whybt.reports.pages import Block, Section, Table, sections_text
from whybt.reports.terminal import SYNTHETIC, counted, moment
from whybt.research.sweeps.space import written

Found = dict[str, Any]

_WIDTH = 108
_VERDICTS = {
    "edge": "An edge. After costs, the strategy timed the market better than luck explains.",
    "edge_before_costs": "An edge before costs, but none shown after them.",
    "no_edge_shown": "No edge shown. Luck alone could have timed the market this well, even before costs.",
    "cannot_tell": "Cannot tell.",
}
_AMONG = {"sweep": "rows of the sweep", "filters": "filters", "variations": "variations below"}


def robustness_text(found: Found) -> str:
    wrap = partial(textwrap.fill, width=_WIDTH, break_on_hyphens=False)
    wrapped = [
        Section(each.title, [wrap(block) if isinstance(block, str) else block for block in each.blocks])
        for each in sections(found)
    ]
    return "\n\n".join([*[SYNTHETIC] * found["synthetic"], wrap(heading(found)), sections_text(wrapped)])


def heading(found: Found) -> str:
    span = (
        f"{found['symbol']} {found['timeframe']}, {moment(found['start'])} to {moment(found['end'])} UTC: "
        f"{counted(found['months'], 'month')}, {counted(found['account']['round_trips'], 'round trip')}"
    )
    if not (row := found["row"]):
        return span
    settings = "".join(f", {key}={written(value)}" for key, value in row["settings"].items())
    return f"Row {row['number']} of the sweep{settings}. {span}"


def sections(found: Found) -> list[Section]:
    notes = [Section("Notes on the data", found["notes"])] if found["notes"] else []
    return [
        Section("Verdict", _verdict(found)),
        Section("Three questions", _questions(found)),
        Section("How much could be luck", _luck(found)),
        Section("Break-even costs", _break_even(found["break_even"])),
        Section("Other settings", _spread(found["spread"], found["start"])),
        *notes,
    ]


def _verdict(found: Found) -> list[Block]:
    timing, rows = found["timing"], found["spread"].get("rows", [])[1:]
    said = [_VERDICTS[found["verdict"]], timing.get("skipped", "")]
    if found["verdict"] != "edge" and timing.get("p_value", 1) <= found["level"]:
        said.append("It would pass alone, but not as one pick of many.")
    if "high" in timing and found["verdict"] != "edge" and timing["high"] > 0:
        said.append(f"An edge of up to {timing['high']:.2%} a month after costs is not ruled out.")
    if found["verdict"] == "edge" and rows:
        kept = sum(row["timing"] > 0 for row in rows)
        fragile = "It is fragile: timing" if kept < len(rows) else "Timing"
        said.append(f"{fragile} still gains under {kept} of {len(rows)} other settings.")
    own, holding = found["account"], found["buy_and_hold"]
    result = (
        f"The account returned {own['return']:+,.1%} and was in the market {own['exposure']:.0%} of the time. "
        f"Holding returned {holding['return']:+,.1%}."
    )
    if found["beats_holding"].get("passed") and found["verdict"] != "edge":
        result += " To beat holding takes no skill in a falling market."
    return [" ".join(filter(None, said)), result]


def _questions(found: Found) -> list[Block]:
    timing, filter_ = found["timing"], found["filter"]
    lead = (
        filter_
        if "skipped" in filter_
        else filter_ | {"value": filter_["mean_return_open"] - filter_["mean_return_all"]}
    )
    questions = {
        "Has it timing skill after costs?": timing,
        **({"Has it any before costs?": timing["before_costs"]} if "before_costs" in timing else {}),
        "Does it beat holding?": found["beats_holding"],
        "Does the filter pick good months?": lead,
    }
    rows = [
        {
            "": question,
            "Answer": "yes" if part["passed"] else "not shown",
            "Gain a month": part["value"],
            "95% interval": _between(part, "+.2%") if "low" in part else "",
            "p alone": _p_value(part["p_value"]),
            "p adjusted": _p_value(part["adjusted_p_value"]),
        }
        for question, part in questions.items()
        if "skipped" not in part
    ]
    blocks: list[Block] = [
        f"{question} {part['skipped']}" for question, part in questions.items() if "skipped" in part
    ]
    if not rows:
        return blocks
    if "skipped" not in filter_:
        blocks.insert(0, _filter_months(found))
    return [Table("", rows, {"Gain a month": "+.2%"}), _rule(found), *blocks]


def _rule(found: Found) -> str:
    configs, edges = found["tried"]["configs"], found["tried"]["edges"]
    picks = [*[f"one of {edges} edges"] * bool(edges), *[f"one of {configs:,} configs"] * (configs > 1)]
    allowed = f", which allows for having picked {' and '.join(picks)}" * bool(picks)
    more = " If you tried other configs, count them with --trials or --sweep." * (configs == 1)
    if found["tried"]["rows_compared"] == 0:
        more = " The sweep has no results for some of these months, so only its number of rows is used."
    timing = "Timing is the gain over holding the same average amount throughout. " * (
        "skipped" not in found["timing"]
    )
    return f"{timing}A yes needs an adjusted p of {found['level']:g} or less{allowed}.{more}"


def _filter_months(found: Found) -> str:
    part = found["filter"]
    choice, each = part["hindsight_choice"], ", counting each symbol's" * (", " in found["symbol"])
    return (
        f"The filter was open in {part['open_months']} of {part['months']} calendar months{each}. "
        f"Their trials averaged {part['mean_return_open']:+.2%} (holding: {part['buy_and_hold_open']:+.2%}; "
        f"with idle months as 0: {part['mean_return_idle_as_zero']:+.2%}), "
        f"and all months' {part['mean_return_all']:+.2%}."
        + f" With hindsight, the paper's criteria pick {choice}." * bool(choice)
        + " Trials and the other filters have no stops, sizing, guards or order limits."
        * (not found["all_in"])
    )


def _luck(found: Found) -> list[Block]:
    ranges, deflated, overfitting = found["intervals"], found["deflated_sharpe"], found["overfitting"]
    if "skipped" in ranges:
        return [ranges["skipped"]]
    shown = (
        ("Return a month", "monthly_return", "+.2%"),
        ("Sharpe", "sharpe", ".2f"),
        ("Max drawdown by day", "max_drawdown", ".0%"),
    )
    table = Table(
        "",
        [
            {
                "": name,
                "Account": format(ranges[key]["value"], layout),
                "95% interval": _between(ranges[key], layout),
            }
            for name, key, layout in shown
        ],
    )
    return [
        table,
        "Deflated Sharpe: " + (deflated.get("skipped") or _deflated(deflated)),
        "Probability of backtest overfitting: " + (overfitting.get("skipped") or _overfitting(overfitting)),
    ]


def _deflated(part: Found) -> str:
    hurdle = (
        f"{part['hurdle']:.2f}, which the best of {part['trials']:,} tries shows by luck"
        if part["trials"] > 1
        else "0"
    )
    return f"{_chance(part['value'])} sure that the true Sharpe is above {hurdle}. A rising market also lifts it."


def _overfitting(part: Found) -> str:
    return (
        f"{_chance(part['value'])}. That often, the best of {part['candidates']:,} {_AMONG[part['among']]} in half of "
        "the months is below their median in the other half. A blind pick gives 50%."
    )


def _break_even(part: Found) -> list[Block]:
    if "skipped" in part:
        return [part["skipped"]]

    def rate(value: float | None) -> str:
        return "over 5%" if value is None else f"{value:.3%}" if value else "not even at 0"

    rows = [
        {
            "A side, on the same trades": name.capitalize(),
            "Paid": f"{paid:.3%}",
            "Profitable up to": rate(part["profit"][name]),
            "Ahead of holding up to": rate(part["holding"][name]),
        }
        for name, paid in part["paid"].items()
    ]
    return [Table("", rows)]


def _spread(part: Found, start: str) -> list[Block]:
    if "skipped" in part:
        return [part["skipped"]]
    groups = defaultdict[str, list[Found]](list)
    for row in part["rows"]:
        groups[row["setting"]].append(row)
    table = [
        {
            "Setting": setting.capitalize(),
            "Values": " | ".join(row["value"] for row in rows),
            "Return a month": " | ".join(f"{row['monthly_return']:+.2%}" for row in rows),
            "Timing": " | ".join(f"{row['timing']:+.2%}" for row in rows),
        }
        for setting, rows in groups.items()
    ]
    returns = [row["monthly_return"] for row in part["rows"]]
    summary = (
        f"One change at a time gives {min(returns):+.2%} to {max(returns):+.2%} a month, and "
        f"{sum(each > 0 for each in returns)} of {len(returns)} make money."
    )
    if part["start"] != start:
        summary += (
            f" All start on {moment(part['start'])[:10]}, as some need more history, so even the first row "
            "differs from the account above."
        )
    return [summary, Table("", table), *part["left_out"]]


def _p_value(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


def _chance(value: float) -> str:
    return "over 99%" if value > 0.99 else "under 1%" if value < 0.01 else f"{value:.0%}"


def _between(part: Found, layout: str) -> str:
    return f"{part['low']:{layout}} to {part['high']:{layout}}"
