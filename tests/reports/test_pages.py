import csv

import pytest
from markupsafe import Markup
from plotly.graph_objects import Scatter

from whybt import InputError
from whybt.reports.pages import Section, Table, figure, sections_text, write_page

HOSTILE = "</script><img src=x onerror=alert(1)>"
TABLE = Table(
    "scores",
    [{"Model": "=SUM(A1)", "Return": 0.123456789}, {"Model": HOSTILE, "Return": float("nan"), "Open": True}],
    {"Return": ".1%"},
)


def test_users_text_stays_text(tmp_path):
    blocks = [HOSTILE, TABLE, figure([Scatter(y=[1, 2], name=HOSTILE)], x=HOSTILE), Markup("<hr id=own>")]
    page = write_page(tmp_path / "a/page.html", HOSTILE, [Section(HOSTILE, blocks)], data={"x": HOSTILE})
    html = page.read_text()
    assert "<img src=x" not in html
    assert "<hr id=own>" in html
    assert "<script src" not in html.partition("const pageData")[2]


def test_a_table_is_rounded_for_reading_and_exact_in_its_csv(tmp_path):
    sections = [Section("Scores", ["A note.", TABLE, figure()])]
    assert ">12.3%<" in write_page(tmp_path / "page.html", "Title", sections).read_text()
    assert list(csv.reader((tmp_path / "scores.csv").read_text().splitlines())) == [
        ["Model", "Return", "Open"],
        ["'=SUM(A1)", "0.123456789", ""],
        [HOSTILE, "", "True"],
    ]
    lines = [line.split() for line in sections_text(sections).splitlines()]
    assert lines[:4] == [["Scores"], ["A", "note."], ["Model", "Return", "Open"], ["=SUM(A1)", "12.3%"]]


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write .*file"):
        write_page(tmp_path / "file/page.html", "Title", [])
