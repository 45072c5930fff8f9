"""A counterfactual as pictures and tables."""

from datetime import datetime
from typing import Any

from plotly.graph_objects import Figure

from whybt.market.candles import FIELDS
from whybt.reports.pages import BLUE, GREY, VERMILION, Section, Table, figure
from whybt.reports.terminal import SYNTHETIC, amount, moment
from whybt.reports.whatif import NO_INTERVAL, Answer, changes, heading_of, outcome, steps_of


def answer_sections(entry: Answer) -> list[Section]:
    answer = entry["counterfactual"]
    words = [*[SYNTHETIC] * entry["synthetic"], outcome(answer, entry["model"]["unit"])]
    decimals = len(amount(answer["actual"]["close"][-1]).partition(".")[2])
    prices = dict.fromkeys(("actual", "changed", "band from", "band to"), f",.{decimals}f")
    tables = {
        "Forecast closes": Table("", steps_of(answer), prices),
        "Changes, the largest first": Table("", changes(answer), prices | {"change": "+.3%"}),
    }
    return [
        Section(
            heading_of(entry),
            [*words, picture(answer), *[NO_INTERVAL] * bool(answer["target_band"]), _moves(answer)],
        ),
        *(Section(title, [each]) for title, each in tables.items() if each.rows),
    ]


def picture(answer: Answer) -> Figure:
    """The paper's picture: the actual and the changed closes, the forecast from each, and the target band."""
    times, ahead = (list(map(moment, answer[key])) for key in ("times", "forecast_times"))
    traces: list[dict[str, Any]] = []
    for name, colour, width in (("actual", BLUE, 3), ("changed", VERMILION, 1.5)):
        side, line = answer[name], {"color": colour, "width": width}
        traces.append(
            {
                "x": times,
                "y": side["close"],
                "name": f"{name.capitalize()} closes",
                "line": line,
                "mode": "lines",
            }
        )
        if ahead:
            path = {"x": [times[-1], *ahead], "y": [side["close"][-1], *side["forecast"]]}
            traces.append(
                path
                | {
                    "name": f"Forecast from the {name}",
                    "line": line | {"dash": "dot"},
                    "mode": "lines+markers",
                }
            )
    shown = [each for trace in traces for each in trace["y"]]
    band = answer["target_band"] or {"low": [], "high": []}
    shown += [each for side in band.values() for each in side if each is not None]
    pad = (max(shown) - min(shown)) / 8 or max(shown) / 100
    bottom, top = min(shown) - pad, max(shown) + pad
    # An open side runs to the edge of the picture.
    bars = [
        (time, bottom if low is None else low, top if high is None else high)
        for time, low, high in zip(ahead, band["low"], band["high"], strict=False)
        if (low, high) != (None, None)
    ]
    if bars:
        x, base, end = zip(*bars, strict=True)
        bar = {"type": "bar", "x": x, "base": base, "y": [b - a for a, b in zip(base, end, strict=True)]}
        width = 0.9 * _length(answer["times"][-1], answer["forecast_times"])
        traces.insert(
            0,
            bar
            | {
                "name": "Target band",
                "marker": {"color": "rgba(0,158,115,.25)"},
                "width": width,
                "hoverinfo": "skip",
            },
        )
    return figure(
        traces,
        x="Open time (UTC)",
        y="Close",
        yaxis_range=[bottom, top],
        legend={"orientation": "h", "y": 1.12},
        height=460,
    )


def _moves(answer: Answer) -> Figure:
    def of(name: str) -> dict[str, Any]:
        pairs = zip(answer["actual"][name], answer["changed"][name], strict=True)
        own = {"yaxis": "y2", "line": {"color": GREY, "dash": "dot"}} if name == "volume" else {}
        return {
            "x": list(map(moment, answer["times"])),
            "y": [b / a - 1 if a else None for a, b in pairs],
            "name": name,
            **own,
        }

    volume = {
        "overlaying": "y",
        "side": "right",
        "tickformat": "+.3~%",
        "tickmode": "auto",
        "showgrid": False,
        "zeroline": False,
        "title": "Volume",
    }
    legend = {"orientation": "h", "y": 1.15}
    return figure(
        map(of, FIELDS),
        y="Change of price",
        yaxis_tickformat="+.3~%",
        yaxis2=volume,
        height=320,
        legend=legend,
    )


def _length(last: str, ahead: list[str]) -> float:
    """Milliseconds between the last two of these times."""
    before, after = map(datetime.fromisoformat, [last, *ahead][-2:])
    return (after - before).total_seconds() * 1000
