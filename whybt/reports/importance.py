"""Blocks of a page about one run's SHAP values."""

from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from whybt.reports.dashboard import dashboard, packed
from whybt.reports.frames import table_of
from whybt.reports.pages import Section, figure
from whybt.reports.terminal import SYNTHETIC
from whybt.research.importance.study import DRIFT, PAPERS_LEVELS, ShapStudy
from whybt.research.importance.values import SCORE

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SAMPLED = "This model is slow to explain, so evenly spaced samples of its decisions and training rows stand for all."


def bars(shares: pd.Series[float], title: str) -> Figure:
    shown = shares[::-1]
    bar = {
        "type": "bar",
        "orientation": "h",
        "x": shown.tolist(),
        "y": [escape(str(name)) for name in shown.index],
    }
    return figure([bar], title=title, height=120 + 24 * len(shown), xaxis_tickformat=".0%")


def shap_sections(study: ShapStudy, stem: str) -> list[Section]:
    """The dashboard, importance at each level, overlap and drift. The tables' names begin with `stem`."""
    notes = [*[SYNTHETIC] * study.synthetic, *[SAMPLED] * (not study.source.in_bulk)]
    levels = {by: study.importance(SCORE, by) for by in reversed(PAPERS_LEVELS)}
    sections = [
        Section("SHAP through time", [*notes, dashboard([packed(study)])]),
        Section(
            "Importance",
            [
                "Shares of the mean size of the decisions' SHAP values. A subcategory's or a category's values are "
                "summed first, so features that cancel count for little.",
                *(bars(levels[by]["share"], f"By {by}") for by in ("category", "subcategory")),
                table_of(f"{stem}_importance", levels["feature"]),
            ],
        ),
    ]
    if study.source.in_bulk and len(drift := study.drift()):
        about = (
            f"{drift['drifted'].sum():,} of {len(drift):,} refits changed the ten leading features so much that their "
            f"rank-biased overlap with the last model's fell below {DRIFT}. "
            f"Its median is {drift['overlap'].median():.2f}."
        )
        drifted = table_of(f"{stem}_drift", drift[drift["drifted"]].drop(columns="drifted"))
        sections.append(Section("Drift", [about, *[drifted] * bool(drifted.rows)]))
    return sections
