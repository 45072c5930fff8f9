"""A robustness study in the browser: on a page of its own with charts, or as a view of a run's report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import escape

from whybt.reports.pages import BLUE, GREY, ORANGE, SKY, Block, Section, Table, figure, write_page
from whybt.reports.robustness import Found, heading, sections
from whybt.reports.terminal import SYNTHETIC

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def write_robustness(path: Path, found: Found, curves: dict[str, Any]) -> Path:
    charts: dict[str, list[Block]] = {
        "Verdict": [_growth(curves)],
        "Three questions": [_timing(curves), *([_edges(found)] if found["filter"].get("edges") else [])],
        "Other settings": [_spread(found["spread"]["rows"])] if "rows" in found["spread"] else [],
    }
    shown = [Section(each.title, [*each.blocks, *charts.get(each.title, [])]) for each in sections(found)]
    shown[0] = Section(shown[0].title, [*[SYNTHETIC] * found["synthetic"], heading(found), *shown[0].blocks])
    return write_page(path, f"Is it real? {found['symbol']}", shown)


def report_part(found: Found) -> dict[str, Any]:
    """What the report's script draws."""
    return {
        "heading": heading(found),
        "sections": [
            {
                "title": each.title,
                "blocks": [
                    {
                        "header": list(block.columns),
                        "numeric": list(block.columns.values()),
                        "rows": block.cells(),
                    }
                    if isinstance(block, Table)
                    else block
                    for block in each.blocks
                ],
            }
            for each in sections(found)
        ],
    }


def _lines(curves: dict[str, Any], *lines: tuple[str, str, str]) -> list[dict[str, Any]]:
    return [
        {
            "type": "scatter",
            "x": curves["day"],
            "y": curves[key].round(5).tolist(),
            "name": name,
            "line": {"color": colour},
        }
        for key, name, colour in lines
    ]


def _growth(curves: dict[str, Any]) -> Figure:
    lines = _lines(curves, ("account", "Account", BLUE), ("buy_and_hold", "Holding", GREY))
    return figure(
        lines,
        y="Value of 1, on a log scale",
        yaxis={"type": "log", "dtick": "D2", "minorloglabels": "complete"},
        height=320,
    )


def _timing(curves: dict[str, Any]) -> Figure:
    lines = _lines(curves, ("timing", "After costs", BLUE), ("timing_before_costs", "Before costs", SKY))
    return figure(
        lines,
        y="Sum of daily gains",
        title="Timing: skill climbs, and luck wanders",
        yaxis_tickformat=".0%",
        height=340,
    )


def _edges(found: Found) -> Figure:
    part = found["filter"]
    edges = sorted(part["edges"], key=lambda each: -each["mean_return"])
    bars = {
        "type": "bar",
        "x": [f"{escape(each['edge'])} ({each['months']})" for each in edges],
        "y": [each["mean_return"] for each in edges],
        "marker": {"color": [ORANGE if each["same_months"] else BLUE for each in edges]},
    }
    title = "Each edge as the filter, with its months. Orange is yours, and the dotted line is all months"
    drawn = figure([bars], y="Mean trial return", title=title, yaxis_tickformat=".1%")
    return drawn.add_hline(part["mean_return_all"], line={"dash": "dot", "color": GREY})


def _spread(rows: list[Found]) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": [f"{row['setting']} {row['value']}" for row in rows],
        "x": [row["monthly_return"] for row in rows],
        "marker": {"color": [ORANGE, *[BLUE] * (len(rows) - 1)]},
    }
    layout: dict[str, Any] = {
        "xaxis_tickformat": ".1%",
        "yaxis_autorange": "reversed",
        "height": 120 + 26 * len(rows),
    }
    return figure([bars], x="Return a month", **layout)
