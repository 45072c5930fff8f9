"""The project's own rules: its layers, and docs whose examples run."""

import ast
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

import whybt
from tests.markets import as_frame
from whybt.market.demo import HISTORY, synthetic_market
from whybt.market.times import parse_period

ROOT = Path(__file__).parents[1]
LAYERS = "market signals explainers ledger brokers strategies engine research reports api cli".split()  # noqa: SIM905
PAGES = [
    "backtesting",
    "causal",
    "explanations",
    "settings",
    "paper-trading",
    "plugins",
    "audit",
    "features",
    "cryptomle",
    "report",
    "forecasters",
    "sweeps",
]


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
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_in_the_docs_run(page, cli):
    market = synthetic_market(0)
    stand_in = replace(market, time=market.time + parse_period("2025-10").start - HISTORY.end)
    # At prices like the real ones, where a whole coin is more than the cash.
    (as_frame(stand_in) * 100).to_csv("BTCUSDT_4h.csv")
    examples = blocks(f"docs/{page}.md")
    assert examples
    for language, code in examples:
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("example.toml").write_text(code)
            assert whybt.load_config("example.toml") != whybt.Config()
        elif language == "sh":
            for line in code.splitlines():
                assert cli(*shlex.split(line)[1:]).code == 0, line


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_examples_run(example, cli, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert re.search(r"^(Trade \d+:|After costs|tomorrow: )", capsys.readouterr().out, re.MULTILINE)


def test_the_readme_shows_a_real_trade_as_it_is_printed(btc_run):
    [shown] = [code for language, code in blocks("README.md") if language == "text"]
    assert str(btc_run.explain(1)).startswith(shown.rstrip())
