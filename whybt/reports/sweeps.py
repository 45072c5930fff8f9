"""A sweep's rows as text."""

import shlex
from collections import defaultdict
from typing import Any

from whybt.reports.terminal import SYNTHETIC, counted, moment, number, table
from whybt.research.sweeps.space import written

TOP = 20
_MOST_ERRORS = 5
# Two lines of heading, the figure and its layout.
_COLUMNS = (
    ("All months:", "mean", "mean_return_all_months", "+.2%"),
    ("", "hold", "buy_and_hold_all_months", "+.2%"),
    ("Active:", "months", "active_months", ","),
    ("", "mean", "mean_return_active", "+.2%"),
    ("", "hold", "buy_and_hold_active", "+.2%"),
    ("", "Sharpe", "sharpe", ".2f"),
    ("Total", "return", "total_return", "+,.1%"),
    ("Max", "drawdown", "max_drawdown", ".1%"),
    ("Round", "trips", "round_trips", ","),
)
_MEASURES = {
    "trials": "Monthly trials after costs, each from a flat start.",
    "account": "The account after costs, month by month, through backtrader.",
}


def sweep_text(summary: dict[str, Any], top: int = TOP) -> str:
    done = [row for row in summary["rows"] if row["status"] == "done"]
    symbols = list(
        dict.fromkeys(row["symbol"] for row in sorted(summary["rows"], key=lambda row: row["row"]))
    )
    title = (
        f"{', '.join(symbols)}, {moment(summary['start'])} to {moment(summary['end'])} UTC: "
        f"{counted(len(done), 'row')} on the same {counted(summary['months'], 'month')}, ranked by {summary['by']}"
    )
    key = (
        "Active months are those with the filter open, and idle ones count as 0. hold is buy-and-hold's mean."
    )
    parts = [
        [SYNTHETIC] * summary["synthetic"],
        [title, _MEASURES[summary["measure"]], key],
        _table(done[: top or None], summary["varied"], with_symbol=len(symbols) > 1) if done else [],
        _notes(summary, left_out=len(done) - top if top else 0),
        _hindsight(summary, done) if done else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _table(rows: list[dict[str, Any]], varied: list[str], *, with_symbol: bool) -> list[str]:
    columns = [("", "Row", *(str(row["row"]) for row in rows))]
    columns += [("", "Symbol", *(row["symbol"] for row in rows))] * with_symbol
    for key in varied:
        section, _, name = key.partition(".")
        columns.append((f"{section}.", name, *(written(row["settings"][key]) for row in rows)))
    align = ">" + "<" * (len(columns) - 1)
    for upper, lower, key, layout in (each for each in _COLUMNS if each[2] in rows[0]):
        columns.append((upper, lower, *(number(row[key], layout) for row in rows)))
    return table(list(zip(*columns, strict=True)), align.ljust(len(columns), ">"))


def _notes(summary: dict[str, Any], left_out: int) -> list[str]:
    folder, work, by_cause = shlex.quote(summary["sweep"]), summary["work"], defaultdict(list)
    for row in summary["rows"]:
        if row["error"]:
            by_cause[row["status"], row["error"]].append(row["row"])
    notes = [f"{left_out:,} more: whybt rows {folder} --top 0"] * (left_out > 0)
    if summary["start_set_by"]:
        notes.append(f"All rows start when the last one can: {summary['start_set_by']}.")
    if work and work["scored_again"]:
        earlier = counted(work["scored_again"], "earlier row")
        notes.append(f"The months or the measure changed, so {earlier} had to be scored again.")
    if waiting := sum(row["status"] in ("pending", "stale") for row in summary["rows"]):
        notes.append(
            f"Not finished: {counted(waiting, 'row')} to go. The command that asked for them goes on from here."
        )
    for status in ("failed", "invalid"):
        causes = [(error, rows) for (kind, error), rows in by_cause.items() if kind == status]
        for error, rows in causes[:_MOST_ERRORS]:
            others = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
            notes.append(f"{status.capitalize()}, row {rows[0]}{others}: {' '.join(error.splitlines())}")
        if more := sum(len(rows) for _, rows in causes[_MOST_ERRORS:]):
            notes.append(f"{more:,} more {status}, for other causes: whybt rows {folder} --csv")
    return notes


def _hindsight(summary: dict[str, Any], done: list[dict[str, Any]]) -> list[str]:
    folder = shlex.quote(summary["sweep"])
    ahead = sum(row["mean_return_all_months"] > row["buy_and_hold_all_months"] for row in done)
    costs = {"account.fee", "account.slippage"}.intersection(summary["varied"])
    return [
        f"Over all months, {ahead:,} of {counted(len(done), 'row')} beat buy-and-hold.",
        f"The top row is the best of {summary['tried']:,} tried, chosen in hindsight. Even without any edge, one row",
        "comes first by luck, so expect less of it in months to come.",
        *["Rows differ in their costs, which are not yours to choose."] * bool(costs),
        "",
        f"Next: whybt robustness --sweep {folder}",
        f"      whybt rerun {folder} {done[0]['row']}",
    ]
