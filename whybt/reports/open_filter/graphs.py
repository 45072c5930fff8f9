"""Causal graphs as small SVG drawings. The features keep their places, so that months can be compared."""

import math
from collections.abc import Collection, Sequence

from markupsafe import Markup

from whybt.reports.open_filter.columns import Row
from whybt.reports.pages import BLUE, VERMILION

_ROW, _LEFT, _RIGHT, _TARGET, _WIDTH = 17, 62, 200, 232, 272
_LONGEST_NAME = 13

STYLE = Markup(
    """<style>
.graphs {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(16.5rem, 1fr)); gap: 1.2rem .6rem; }}
.graphs figure {{ margin: 0; font-size: 13px; }}
.graphs svg {{ width: 100%; font-size: 11px; }}
.graphs path {{ fill: none; stroke: currentColor; }}
.graphs text {{ fill: currentColor; dominant-baseline: central; }}
.graphs rect {{ fill: #f3f5f7; }}
.graphs .up {{ color: {up}; }}
.graphs .down {{ color: {down}; }}
.graphs .apart {{ color: #737b84; }}
.graphs .apart rect {{ fill: #fff; }}
.graphs .marked rect {{ stroke: #1b1f23; }}
.graphs .edge text {{ font-weight: 600; }}
.graphs .arcs {{ opacity: .25; pointer-events: none; }}
.graphs svg:has(.node:hover) .arcs {{ opacity: .03; }}
.graphs svg .node:hover .arcs {{ opacity: 1; }}
.graphs .target {{ color: #fff; }}
.graphs .target rect {{ fill: #1b1f23; }}
</style>"""
).format(up=BLUE, down=VERMILION)


def drawings(graphs: Sequence[Row], features: Sequence[str], marked: Collection[str | None]) -> Markup:
    """The `marked` features get a frame."""
    return Markup('<div class="graphs">{}</div>').format(
        Markup().join(_drawing(graph, features, marked) for graph in graphs)
    )


def _drawing(graph: Row, features: Sequence[str], marked: Collection[str | None]) -> Markup:
    height = max(len(features), 2) * _ROW + 2
    places = {name: (at + 0.5) * _ROW + 1 for at, name in enumerate(features)}
    middle, tip = height / 2, _TARGET
    return Markup(
        '<figure data-month="{month}"><figcaption><b>{month}: {earned:+.2%}</b>, holding {held:+.2%}<br>'
        "alpha {alpha:.2g}, {edges} edges in all</figcaption>"
        '<svg viewBox="0 0 {width} {height}">{nodes}<g class="target">'
        '<rect x="{tip}" y="{top}" width="{box}" height="22" rx="4"/>'
        '<text x="{centre}" y="{middle}" text-anchor="middle">Target</text></g></svg></figure>'
    ).format(
        month=graph["month"],
        earned=graph["return"],
        held=graph["buy_and_hold"],
        alpha=graph["alpha"],
        edges=len(graph["edges"]) + len(graph["among_features"]),
        width=_WIDTH,
        height=height,
        nodes=Markup().join(_node(name, graph, places, middle, name in marked) for name in features),
        tip=tip,
        top=middle - 11,
        box=_WIDTH - tip,
        centre=(tip + _WIDTH) / 2,
        middle=middle,
    )


def _node(name: str, graph: Row, places: dict[str, float], middle: float, marked: bool) -> Markup:
    """A feature with its edge into the target, and the arcs from its parents."""
    y, weight = places[name], graph["edges"].get(name)
    parents = [(source, each) for source, target, each in graph["among_features"] if target == name]
    arcs = Markup().join(_arc(places[source], y, each, 2 * middle) for source, each in parents)
    hint = [f"{name} to the target: {'no edge' if weight is None else f'{weight:+.3g}'}"]
    hint += [f"From {source}: {each:+.3g}" for source, each in parents]
    edge = Markup()
    if weight is not None:
        edge = Markup(
            '<g class="edge {tone}"><path d="M{right} {y}C{bend} {y} {bend} {middle} {tip} {middle}" '
            'stroke-width="{width:.1f}"/><text x="{x}" y="{y}" text-anchor="end">{weight}</text></g>'
        ).format(
            tone=_tone(weight),
            right=_RIGHT,
            y=y,
            bend=(_RIGHT + _TARGET) / 2,
            middle=middle,
            tip=_TARGET,
            width=_thickness(weight, 3),
            x=_RIGHT - 4,
            weight=format(weight, "+.3f" if abs(weight) >= 0.001 else "+.0e"),
        )
    return Markup(
        '<g class="node{kind}" data-node="{name}"><title>{hint}</title><g class="arcs">{arcs}</g>'
        '<rect x="{left}" y="{top}" width="{width}" height="15" rx="3"/><text x="{x}" y="{y}">{label}</text>{edge}</g>'
    ).format(
        kind=" apart" * (weight is None) + " marked" * marked,
        name=name,
        hint="\n".join(hint),
        arcs=arcs,
        left=_LEFT,
        top=y - 7.5,
        width=_RIGHT - _LEFT,
        x=_LEFT + 5,
        y=y,
        label=name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…",
        edge=edge,
    )


def _arc(start: float, end: float, weight: float, height: float) -> Markup:
    reach = _LEFT - 12 - 1.25 * (_LEFT - 12) * abs(start - end) / height
    return Markup(
        '<path class="{tone}" stroke-width="{width:.1f}" '
        'd="M{left} {start}C{reach:.0f} {start} {reach:.0f} {end} {left} {end}m-4 -2.5l4 2.5l-4 2.5"/>'
    ).format(
        tone=_tone(weight),
        width=_thickness(weight, 1.5),
        left=_LEFT,
        start=start + 3,
        end=end - 2,
        reach=reach,
    )


def _tone(weight: float) -> str:
    return "up" if weight > 0 else "down"


def _thickness(weight: float, most: float) -> float:
    """One scale for all months. Price levels get weights a hundred times the others', so it flattens."""
    return 0.5 + most * math.tanh(math.sqrt(abs(weight)))
