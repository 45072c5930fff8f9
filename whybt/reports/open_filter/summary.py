"""The study's outcome in plain words, for the top of its page and for the terminal."""

from collections.abc import Mapping
from typing import Any

from whybt.reports.open_filter.columns import Row, strategies, table, the_filter
from whybt.reports.pages import Table
from whybt.reports.terminal import SYNTHETIC
from whybt.research.open_filter import claims
from whybt.research.open_filter.study import Choice

Results = Mapping[str, Any]

WITHOUT_LSTM = {
    "training": "The LSTM is still training, or was stopped. The same command resumes it and completes this page.",
    "skipped": "The LSTM was left out, as asked.",
    "needs_torch": 'The LSTM was left out, as it needs torch. In whybt\'s folder, run: pip install ".[torch]"',
}
_QUICK = "QUICK MODE: a few months, few alphas and tiny networks, to test the machinery. These figures mean nothing."


def text(results: Results) -> str:
    return "\n\n".join([*paragraphs(results), headline(results).text()])


def headline(results: Results) -> Table:
    columns = ("strategy", "months", "mean_return", "mean_return_all_months", "buy_and_hold")
    return table("", strategies(results["testing"]), columns, strategy="In the test", months="Months")


def paragraphs(results: Results) -> list[str]:
    choice = Choice(results["choice"]["window"], results["choice"]["edge"])
    theirs = Choice(**results["papers_choice"])
    papers = _row(results["testing"], theirs)
    found = [
        *[SYNTHETIC] * results["synthetic"],
        *[_QUICK] * results["quick"],
        f"{results['symbol']}, {results['timeframe']} candles from {results['source']}. Choices were made on "
        f"{' to '.join(results['explored'])}, and then tested on {' to '.join(results['tested'])}. "
        "Returns are monthly means after a fee of 0.1% a side.",
        f"The paper's choice is {_named(theirs)}. In the test, it {_outcome(results['testing'], theirs)}",
    ]
    if results["papers_data"]:
        reached = papers["months"] and papers["mean_return"] >= papers["paper_mean_return"]
        found[-1] += (
            f" The paper reports {papers['paper_mean_return']:+.2%} in {papers['paper_months']} months, which is "
            f"{papers['paper_mean_return_all_months']:+.2%} over all, with holding at "
            f"{papers['paper_buy_and_hold']:+.2%}. This run {'reaches' if reached else 'does not reach'} that figure."
        )
    if choice == theirs:
        found.append("On these exploratory months, the paper's criteria make the same choice.")
    else:
        reason = "" if choice.edge else ", as no edge meets them"
        found.append(
            f"On these exploratory months, the paper's criteria choose {_named(choice)}{reason}. There it "
            f"{_outcome(results['exploring'], choice)} In the test, it {_outcome(results['testing'], choice)}"
        )
    return [*found, _against_holding(results), *_cautions(results)]


def _row(rows: list[Row], choice: Choice) -> Row:
    return next(row for row in rows if row["model"] == "NLBPM" and (row["window"], row["edge"]) == choice)


def _named(choice: Choice) -> str:
    return f"a window of {choice.window} months and {the_filter(choice.edge)}"


def _outcome(rows: list[Row], choice: Choice) -> str:
    row = _row(rows, choice)
    active, months, mean, held = (row[key] for key in ("months", "of_months", "mean_return", "buy_and_hold"))
    if not active:
        return f"was active in none of {months} months."
    if active == months:
        return f"was active in all {months} months and earned {mean:+.2%}. Holding earned {held:+.2%}."
    return (
        f"was active in {active} of {months} months and earned {mean:+.2%} in them, which is "
        f"{row['mean_return_all_months']:+.2%} over all. Holding earned {held:+.2%} in the same months."
    )


def _against_holding(results: Results) -> str:
    *models, held = strategies(results["testing"])
    better = [row["strategy"] for row in models if row["mean_return_all_months"] > held["mean_return"]]
    rivals = f"These earned more: {'; '.join(better)}" if better else "No strategy here earned more"
    return (
        f"Over all {held['months']} test months, holding earned {held['mean_return']:+.2%}. {rivals}. "
        "A test this short cannot show an edge or rule one out; whybt robustness weighs the evidence."
    )


def _cautions(results: Results) -> list[str]:
    found = []
    if not results["papers_data"]:
        found.append(
            f"The paper's figures are left out. They are for Binance's {claims.SYMBOL} {claims.TIMEFRAME} candles "
            f"from {claims.EXPLORED[0]} to {claims.TESTED[1]}, and this run is on other prices or months."
        )
    if left_out := results["windows_left_out"]:
        found.append(
            f"The data starts too late to trade those months on windows of {left_out[0]} months or more."
        )
    if broken := sorted({month["month"] for month in results["months"] if not month["whole_month"]}):
        found.append(f"The candles do not wholly cover these months: {', '.join(broken)}.")
    if changes := results["changes"]:
        found.append(f"Changed settings: {', '.join(f'{key} = {value}' for key, value in changes.items())}.")
    if results["lstm"] in WITHOUT_LSTM:
        found.append(WITHOUT_LSTM[results["lstm"]])
    return [*found, *results["notes"]]
