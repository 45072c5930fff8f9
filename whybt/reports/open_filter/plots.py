"""The study's Plotly figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import escape

from whybt.market.spans import MONTH
from whybt.market.times import iso, parse_period
from whybt.reports.open_filter.columns import Row
from whybt.reports.pages import BLUE, COLOURS, GREEN, GREY, ORANGE, VERMILION, figure
from whybt.research.open_filter import claims

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def rolling_windows(months: Sequence[Row]) -> Figure:
    """`months` are those of one training window."""
    window, traces = months[0]["window"], []
    parts = [
        ("Training", BLUE, -window - 1, -1, months),
        ("Validation", ORANGE, -1, 0, months),
        ("Explored", GREEN, 0, 1, [month for month in months if month["period"] == "explored"]),
        ("Tested", VERMILION, 0, 1, [month for month in months if month["period"] == "tested"]),
    ]
    for name, colour, first, stop, own in parts:
        starts = [parse_period(month["month"]).start for month in own]
        spans = [(MONTH.shift(start, first), MONTH.shift(start, stop)) for start in starts]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": name,
                "marker": {"color": colour},
                "y": [month["month"] for month in own],
                "base": [iso(start) for start, _ in spans],
                "x": [end - start for start, end in spans],
                "hoverinfo": "name+y",
            }
        )
    return figure(
        traces,
        y="Month traded",
        title=f"Figure 2: the rolling scheme on a window of {window} months",
        barmode="overlay",
        xaxis_type="date",
        yaxis={"type": "category", "autorange": "reversed", "dtick": 6},
    )


def fees(windows: Sequence[Row]) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": f"Fee {fee * 100:g}%{suffix}",
            "x": [row["window"] for row in windows],
            "y": [row[prefix + name] for row in windows],
            "line": {"color": colour, "dash": dash},
            "marker": {"symbol": symbol},
        }
        for prefix, suffix, dash, symbol in (
            ("", "", "solid", "circle"),
            ("paper_", ", paper", "dot", "circle-open"),
        )
        for (name, fee), colour in zip(claims.FEES.items(), COLOURS, strict=False)
        if prefix + name in windows[0]
    ]
    return figure(
        traces,
        x="Training window, months",
        y="Mean monthly return",
        title="Figure 5: returns by window and fee",
        xaxis_dtick=3,
        yaxis_tickformat="+.1%",
    )


def edge_counts(edges: Sequence[Row]) -> Figure:
    """`edges` are those of one training window."""
    edges = sorted(edges, key=lambda row: -row["months"])
    names = [str(escape(row["edge"])) for row in edges]
    traces: list[dict[str, Any]] = [
        {
            "type": "bar",
            "name": sign.capitalize(),
            "x": names,
            "y": [row[sign] for row in edges],
            "marker_color": colour,
        }
        for sign, colour in (("positive", BLUE), ("negative", VERMILION))
    ]
    if claimed := [
        (name, row["paper_months"]) for name, row in zip(names, edges, strict=True) if "paper_months" in row
    ]:
        x, y = zip(*claimed, strict=True)
        marker = {"color": GREY, "symbol": "diamond", "size": 11, "line": {"color": "#fff", "width": 1}}
        traces.append(
            {"type": "scatter", "mode": "markers", "name": "Paper", "x": x, "y": y, "marker": marker}
        )
    title = f"Months with each edge, of {edges[0]['of_months']}, on a window of {edges[0]['window']} months"
    return figure(traces, y="Months", title=title, barmode="stack", height=340)
