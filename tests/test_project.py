"""The project's own rules: its layers, and docs whose examples run."""

import ast
import inspect
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from typer.main import get_command

import whybt
from tests.markets import as_frame
from whybt.cli.app import app
from whybt.engine.plan import Plan
from whybt.market.demo import HISTORY, synthetic_market
from whybt.market.times import parse_period

ROOT = Path(__file__).parents[1]
LAYERS = "market signals explainers ledger brokers strategies engine research reports api cli".split()  # noqa: SIM905
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_above_it(layer):
    imported = {
        node.module.split(".")[1]
        for path in (ROOT / "whybt" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("whybt.")
    }
    assert imported
    assert not imported & set(LAYERS[LAYERS.index(layer) + 1 :])


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES[1:])), ids=lambda path: path.stem)
def test_the_examples_in_the_docs_run(page, cli):
    market = synthetic_market(0)
    stand_in = replace(market, time=market.time + parse_period("2025-10").start - HISTORY.end)
    # At prices like the real ones, where a whole coin is more than the cash.
    (as_frame(stand_in) * 100).to_csv("BTCUSDT_4h.csv")
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("example.toml").write_text(code)
            assert whybt.load_config("example.toml") != whybt.Config()
        elif language == "sh":
            for line in code.splitlines():
                assert cli(*shlex.split(line)[1:]).code == 0, line


def test_every_command_in_the_docs_parses():
    """Also those that are not run, because they need an exchange, a cluster or many minutes."""
    lines = [
        line for page in PAGES for line in re.findall(r"^(?:    )?whybt (.*)", page.read_text(), re.MULTILINE)
    ]
    commands = [shlex.split(line) for line in lines if "--" in line]
    assert len(commands) > 25
    for arguments in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context(command.name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.toml")), ids=lambda path: path.stem)
def test_the_example_configs_give_a_plan(example):
    assert Plan.of(whybt.load_config(example)).config != whybt.Config()


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_examples_run(example, cli, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"^(Trade \d+:|After costs|tomorrow: )", capsys.readouterr().out, re.MULTILINE)


def test_the_readme_shows_a_real_trade_as_it_is_printed(btc_run):
    [shown] = [code for language, code in blocks(PAGES[0]) if language == "text"]
    assert str(btc_run.explain(1)).startswith(shown.rstrip())


def test_public_signatures_can_be_shown_as_a_notebook_does():
    """Annotations that name what is imported only for type checking need `from __future__ import annotations`."""
    public = [getattr(whybt, name) for name in whybt.__all__ if name != "InputError"]
    methods = [
        each
        for kind in public
        for name, each in vars(kind).items()
        if inspect.isfunction(each) and name[0] != "_"
    ]
    assert all(str(inspect.signature(each)).startswith("(") for each in [*public, *methods])
