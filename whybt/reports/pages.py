"""Offline HTML pages of sections, tables and Plotly figures. Each table is also written as CSV."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.errors import InputError
from whybt.ledger.export import as_text
from whybt.reports import terminal

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, GREY = COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#555555"),
)


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its CSV file, which keeps every digit. With "" there is no such file.

    `formats` has a format specification, such as ".1%", for any column. None and NaN are shown as blanks.
    `headings` replace the columns' names for readers. A table that is not `shown` is only a link to its file.
    """

    name: str
    rows: Sequence[Mapping[str, Any]]
    formats: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)
    shown: bool = True

    @property
    def columns(self) -> dict[str, bool]:
        """Each column's name, and whether it holds numbers."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return {name: not any(isinstance(row.get(name), str | bool) for row in self.rows) for name in names}

    def cells(self) -> list[list[str]]:
        names = self.columns
        return [[_shown(row.get(name), self.formats.get(name)) for name in names] for row in self.rows]

    def text(self) -> str:
        """The table for a terminal."""
        align = "".join(">" if numeric else "<" for numeric in self.columns.values())
        headings = [self.headings.get(name, name) for name in self.columns]
        return "\n".join(terminal.table([headings, *self.cells()], align))


# A string is a paragraph of plain text. Only a markupsafe.Markup is taken as HTML.
type Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def figure(traces: Iterable[Any] = (), *, x: str = "", y: str = "", **layout: Any) -> Figure:
    """A figure with titled axes. `layout` takes Plotly's other layout settings."""
    from plotly.graph_objects import Figure

    return Figure(list(traces)).update_layout(xaxis_title=x, yaxis_title=y, **layout)


def sections_text(sections: Iterable[Section]) -> str:
    """The paragraphs and tables for a terminal."""
    parts = []
    for section in sections:
        shown = [block for block in section.blocks if type(block) is str or isinstance(block, Table)]
        if shown:
            parts.append("\n".join([section.title, *(b if isinstance(b, str) else b.text() for b in shown)]))
    return "\n\n".join(parts)


def write_page(
    path: Path,
    title: str,
    sections: Sequence[Section],
    *,
    script: str = "",
    data: object = None,
    stamp: Mapping[str, Any] | None = None,
) -> Path:
    """Write one file that needs no network, and beside it a CSV file for each table.

    `script` is the page's own JavaScript, so it must hold no user's text. That goes in `data`, any JSON
    value, which the script reads as `pageData`. The script can call `draw(element, {data, layout})`.
    `stamp` has columns that every CSV row ends with, for a label that must travel with the figures.
    """
    from jinja2 import Environment, StrictUndefined
    from plotly.offline import get_plotlyjs

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.filters["plain"] = _plain
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(
        title=title, sections=sections, plotly=get_plotlyjs(), colours=COLOURS, script=script, data=data
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8")
        for section in sections:
            for block in section.blocks:
                if isinstance(block, Table) and block.name:
                    _write_csv(path.with_name(f"{block.name}.csv"), block, stamp or {})
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or path}: {error.strerror}.") from error
    return path


def _plain(drawn: Figure) -> object:
    """JSON values, without the theme that Plotly would repeat in every figure."""
    plain = json.loads(drawn.to_json())
    plain["layout"].pop("template", None)
    return plain


def _write_csv(path: Path, table: Table, stamp: Mapping[str, Any]) -> None:
    names = table.columns
    with path.open("w", encoding="utf-8", newline="") as stream:
        lines: list[list[Any]] = [[*names, *stamp]]
        lines += ([*map(row.get, names), *stamp.values()] for row in table.rows)
        csv.writer(stream, lineterminator="\n").writerows(
            ["" if _missing(value) else as_text(value) for value in line] for line in lines
        )


def _missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _shown(value: object, layout: str | None) -> str:
    if _missing(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return format(value, layout or (".4g" if isinstance(value, float) else ""))
