"""A run's summary as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from whybt.reasons import ROUTINE_REASONS
from whybt.reports.terminal import SYNTHETIC, moment, number, table
from whybt.signals.gate import CHOICE
from whybt.strategies.sizing import Sizing
from whybt.strategies.stops import StopSettings

ACCOUNT_ROWS = (
    ("Final value", "final_value", ",.2f"),
    ("Return", "return", "+.2%"),
    ("CAGR", "cagr", "+.2%"),
    ("Sharpe", "sharpe", ".2f"),
    ("Sortino", "sortino", ".2f"),
    ("Max drawdown", "max_drawdown", ".2%"),
    ("Exposure", "exposure", ".1%"),
    ("Fees", "fees", ",.2f"),
    ("Round trips", "round_trips", ","),
)
TRIAL_ROWS = (
    ("Months traded", "months", ","),
    ("Mean return in those months", "mean_return", "+.2%"),
    ("Buy-and-hold in those months", "buy_and_hold", "+.2%"),
    ("Mean over all months, idle as 0", "mean_return_all_months", "+.2%"),
    ("Win rate", "win_rate", ".1%"),
    ("Buy-and-hold's win rate", "buy_and_hold_win_rate", ".1%"),
    ("Round trips a month", "round_trips", ".1f"),
)
CLASSIFICATION_ROWS = tuple(
    (key.capitalize(), key, ".3f") for key in ("accuracy", "precision", "recall", "f1")
)
_CHOICE_COLUMNS = (
    ("Months", "months", ","),
    ("With the edge", "active_months", ","),
    ("Win rate", "win_rate", ".1%"),
    ("Mean", "mean_return", "+.2%"),
    ("Mean of all", "mean_of_all", "+.2%"),
)


def summary_text(summary: dict[str, Any]) -> str:
    symbols = summary.get("symbols")
    source = "" if symbols else f" from {summary['source']}"
    accounts = {"Strategy": summary["account"], "Buy-and-hold": summary["buy_and_hold"]}
    parts = [
        [SYNTHETIC] if summary["synthetic"] else [],
        [
            f"{summary['symbol']} {summary['timeframe']}{source}, "
            f"{moment(summary['start'])} to {moment(summary['end'])} UTC",
            verdict(summary["account"]["return"], summary["buy_and_hold"]["return"]),
        ],
        _comparison(f"Account, in {summary['symbol'].rpartition('/')[2]}", accounts, ACCOUNT_ROWS),
        *(_by_symbol(symbols) if symbols else [*_trials(summary), _choices(summary), notes(summary)]),
        [f"Run: {summary['run']}", f"Head digest: {summary['head']}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def trial_columns(summary: dict[str, Any]) -> dict[str, Any]:
    columns = {"No filter": summary["trials"]["without_filter"]}
    if summary["settings"]["filter"]["edges"]:
        columns = {"With filter": summary["trials"]["with_filter"]} | columns
    return columns


def _trials(summary: dict[str, Any]) -> list[list[str]]:
    columns = trial_columns(summary)
    return [
        _comparison("Monthly trials, each from a flat start", columns, TRIAL_ROWS),
        _comparison("Calls on the next close, monthly means", columns, CLASSIFICATION_ROWS),
    ] * bool(summary["months"])


def choice_rows(choices: Sequence[Mapping[str, Any]]) -> list[tuple[str, ...]]:
    """Each choice of the filter's edge, under a header."""
    return [
        ("Chosen on", "Edge", *(label for label, _, _ in _CHOICE_COLUMNS)),
        *(
            (
                each["chosen_at"][:10],
                each["edge"] or "none",
                *(number(each[key], layout) for _, key, layout in _CHOICE_COLUMNS),
            )
            for each in choices
        ),
    ]


def _choices(summary: dict[str, Any]) -> list[str]:
    if "edge_choices" not in summary:
        return []
    title = "The filter's edge, by the trials of earlier months. These figures chose it, so they flatter it."
    return [title, *table(choice_rows(summary["edge_choices"]), "<<>>>>>")]


def _by_symbol(symbols: dict[str, dict[str, Any]]) -> list[list[str]]:
    figures = ("Final value", "Return", "Buy-and-hold", "Max drawdown", "Round trips")
    rows = [
        (
            symbol,
            f"{each['account']['final_value']:,.2f}",
            *(f"{each[account]['return']:+.2%}" for account in ("account", "buy_and_hold")),
            f"{each['account']['max_drawdown']:.2%}",
            f"{each['account']['round_trips']:,}",
        )
        for symbol, each in symbols.items()
    ]
    noted = [f"{symbol}: {note}" for symbol, each in symbols.items() for note in notes(each)]
    return [
        table([("Symbol", *figures), *rows], "<>>>>>"),
        [*noted, "whybt summary --symbol shows one in full."],
    ]


def verdict(strategy: float, holding: float) -> str:
    def outcome(change: float) -> str:
        return f"{'lost' if change < 0 else 'made'} {abs(change):.1%}"

    return f"After costs the strategy {outcome(strategy)}. Buy-and-hold {outcome(holding)}."


def _comparison(title: str, columns: dict[str, Any], rows: Sequence[tuple[str, str, str]]) -> list[str]:
    body = [
        (f"  {label}", *(number(column[key], layout).rjust(12) for column in columns.values()))
        for label, key, layout in rows
    ]
    return [line[2:] for line in table([(title.ljust(38), *columns), *body], "<" + ">" * len(columns))]


def notes(summary: dict[str, Any]) -> list[str]:
    partial = [month["month"] for month in summary["months"] if not month["whole_month"]]
    unfiltered = [month[CHOICE] for month in summary["months"] if month.get("filter_edge", "") is None]
    too_early = sum(choice["mean_of_all"] is None for choice in unfiltered)
    counts = {
        "Months traded with no filter, for want of earlier months to choose an edge on": too_early,
        "Months traded with no filter, as no edge qualified": len(unfiltered) - too_early,
        "Gaps in the candles, left unfilled": len(summary["gaps"]),
        "Months that the run covers only in part": ", ".join(partial),
        "Models that took the largest alpha, for want of a validation candle": summary["unvalidated_models"],
        "Fits that came late": summary["late_fits"],
        "Orders that did not fill": summary["unfilled_orders"],
        "Times that the venue's balances forced a restatement": summary["restatements"],
        "Explanations that failed": summary["failed_explanations"],
    }
    plain = {"stops": StopSettings().model_dump(), "sizing": Sizing().model_dump()}
    overruled = [
        f"{found['count']:,} decisions were set by {reason}, the first at {moment(found['first'])}."
        for reason, found in summary["reasons"].items()
        if reason not in ROUTINE_REASONS
    ]
    return [
        *["The strategy made no trade."] * (not summary["account"]["trades"]),
        *summary["notes"],
        *overruled,
        *["Trials trade the signal alone, with no stops or sizing."]
        * any(plain[each] != summary["settings"][each] for each in plain),
        *(f"{label}: {count}." for label, count in counts.items() if count),
    ]
