import io
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import whybt
from tests.markets import QUICK
from whybt.cli.app import app
from whybt.ledger.export import as_text

QUICK_OPTIONS = [f"--set={override}" for override in QUICK]
RUN_PY = Path(__file__).parents[2] / "run.py"


@pytest.fixture
def folder(small_run):
    return small_run.ledger.store.path.parent


def test_backtest_prints_one_json_document(cli, small_file, small_run):
    code, out, _ = cli("backtest", "--data", small_file, *QUICK_OPTIONS, "--json")
    summary = json.loads(out)
    assert (code, summary["run"]) == (0, str(Path("runs/abc")))
    assert summary["months"] == small_run.summary()["months"]
    keys = {"month", "alpha", "return", "round_trips", "accuracy", "buy_and_hold", "filter_open", "weights"}
    assert keys <= set(summary["months"][0])
    assert json.loads(cli("summary", "runs/abc", "--json").out) == summary
    assert "runs/abc-2" in cli("backtest", "--data", small_file, *QUICK_OPTIONS).out


def test_init_writes_configs_that_run_and_keeps_edits(cli, small_file):
    assert cli("init").code == 0
    Path("no_filter.toml").write_text("# mine")
    assert "Kept your no_filter.toml" in cli("init").out
    assert Path("no_filter.toml").read_text() == "# mine"
    assert "After costs the strategy" in cli("backtest", "buy_and_hold.toml", "--data", small_file).out


def test_trades_lists_every_trade(cli, folder, small_run):
    lines, trades = cli("trades", folder).out.splitlines(), small_run.trades()
    assert [line.split()[0] for line in lines[1:]] == trades.id.astype(str).tolist()
    assert json.loads(cli("trades", folder, "--json").out)[2] == small_run.explain(3).entry


def test_explain_answers_a_trader(cli, folder):
    entry = json.loads(cli("explain", folder, 1, "--json").out)
    story = " ".join(cli("explain", folder, 1).out.split())
    edge = next(edge for edge in entry["what_if"]["close_band"] if edge)
    assert story.startswith("Trade 1: bought")
    for part in ("The signal was up", "Price levels", "USDT (", "The filter is open", "Open="):
        assert part in story
    assert "It would not have bought had the candle closed" in story
    assert f"{edge:.3f}"[:-1] in story


def test_explain_at_a_time(cli, folder, small_run):
    first = small_run.explain(1).entry
    assert json.loads(cli("explain", folder, "--at", first["decided_at"], "--json").out) == first
    idle = small_run.decisions().query("reason == 'already_long'").iloc[3]
    entry = json.loads(
        cli("explain", folder, "--at", idle.decided_at + pd.Timedelta(minutes=90), "--json").out
    )
    assert pd.Timestamp(entry["decided_at"]) == idle.decided_at
    assert entry["shap"]["base_value"] + sum(entry["shap"]["values"].values()) == pytest.approx(idle.score)
    assert cli("explain", folder, "--at", idle.decided_at).out.startswith("No trade in ABC/USDT")


def test_graph_has_the_models_edges_and_those_among_features(cli, folder, small_run):
    graph, weights = small_run.graph("2021-08"), small_run.months().set_index("month").weights["2021-08"]
    into_target = graph.query("target == 'target'").set_index("source").weight
    assert into_target.to_dict() == {name: weight for name, weight in weights.items() if weight}
    assert len(graph) > len(into_target) + 19
    assert f"{len(graph)} edges" in cli("graph", folder, "--at", "2021-08").out


@pytest.mark.parametrize("what", ["trades", "decisions"])
def test_every_export_format_holds_the_same_figures(cli, folder, small_run, what):
    expected = getattr(small_run, what)()
    lines = [json.loads(line) for line in cli("export", folder, "--what", what).out.splitlines()]
    text = pd.read_csv(io.StringIO(cli("export", folder, "--what", what, "--format", "csv").out), dtype=str)
    assert cli("export", folder, "--what", what, "--out", "out.parquet").code == 0
    for table in (pd.DataFrame(lines), text, pd.read_parquet("out.parquet")):
        assert list(map(float, table.score)) == expected.score.tolist()
        assert pd.to_datetime(table.decided_at).tolist() == expected.decided_at.tolist()
        assert table.reason.tolist() == expected.reason.tolist()
    if what == "trades":
        assert list(map(float, text["shap.values.RSI_7"])) == [
            line["shap"]["values"]["RSI_7"] for line in lines
        ]


def test_export_overwrites_nothing_unasked_and_never_the_ledger(cli, folder):
    Path("mine.csv").write_text("mine")
    assert cli("export", folder, "--out", "mine.csv").code == 2
    assert Path("mine.csv").read_text() == "mine"
    assert cli("export", folder, "--out", "mine.csv", "--overwrite").code == 0
    assert Path("mine.csv").read_text().startswith("id,symbol")
    assert "own ledger" in cli("export", folder, "--out", folder / "ledger.sqlite", "--overwrite").err


def test_text_stays_text(cli, small_file):
    assert [as_text(value) for value in ("=1+1", "@a", -1.5, "buy")] == ["'=1+1", "'@a", -1.5, "buy"]
    Path("[red]\x1b[2J.csv").write_bytes(small_file.read_bytes())
    out = cli("backtest", "--data", "[red]\x1b[2J.csv", *QUICK_OPTIONS).out
    assert "from [red]\\x1b[2J.csv" in out


def test_the_demo_is_labelled_synthetic_wherever_it_is_shown(cli):
    assert "SYNTHETIC" in cli("demo", "--set", "data.start=2006-05").out
    views = [
        ["summary"],
        ["trades"],
        ["explain", 1],
        ["explain", "--at", "2006-06-03"],
        ["graph", "--at", "2006-06"],
    ]
    for command, *options in views:
        assert cli(command, "runs/demo", *options).out.startswith("SYNTHETIC")
        assert '"synthetic": true' in cli(command, "runs/demo", *options, "--json").out
    run = whybt.Run("runs/demo")
    assert run.trades().synthetic.all()
    assert run.decisions().synthetic.all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trades", "nowhere"], "There is no run at"),
        (["explain", "RUN", "0"], "There is no trade 0. This run has trades 1 to"),
        (["explain", "RUN", "9" * 30], "There is no trade"),
        (["explain", "RUN"], "either a trade's id or a time"),
        (["explain", "RUN", "--at", "2030-01-01"], "It covers 2021-06-01"),
        (["explain", "RUN", "--at", "2001-01-01"], "It covers 2021-06-01"),
        (["trades", "~nobody_x/a"], "There is no run at"),
        (["explain", "RUN", "--at", "0001-01-01T00:00+05:00"], "is not a date"),
        (["demo", "--set", "data.timeframe=1d"], "data.timeframe cannot be set"),
        (["export", "RUN", "--out", "trades.xlsx"], "no .xlsx files"),
        (["export", "RUN", "--out", ".", "--overwrite"], "is a folder"),
        (["data", "fetch", "--out", "candles.parquet"], "ends in .csv"),
        (["backtest", "missing.toml"], "Cannot read the config"),
        (["backtest", "--data", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_exits_with_2(cli, folder, arguments, message):
    code, out, err = cli(*(folder if argument == "RUN" else argument for argument in arguments))
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2021-01-01 00:00:00+00:00,1,3,1,2,1", "2021-01-01"),
        ("2022-01-01 00:00:00+00:00,2,1,3,2,1", "drop_impossible"),
        ("2022-01-01 00:00:00+00:00,2,3,1,oops,1", "oops"),
    ],
    ids=["conflicting duplicate", "impossible candle", "unreadable price"],
)
def test_a_damaged_file_is_refused_with_its_line(cli, small_file, row, message):
    lines = small_file.read_text().splitlines()
    Path("damaged.csv").write_text("\n".join([*lines[:9], row, *lines[9:]]))
    code, _, err = cli("backtest", "--data", "damaged.csv", *QUICK_OPTIONS)
    assert (code, message in err, " 10" in err) == (2, True, True)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "sqlalchemy", "pydantic"}),
        (["trades", "RUN"], {"talib"}),
        (["explain", "RUN", "1"], {"talib"}),
        (["status", "RUN"], {"talib"}),
    ],
)
def test_light_commands_import_no_heavy_library(folder, arguments, unused):
    command = [
        sys.executable,
        "-X",
        "importtime",
        RUN_PY,
        *(folder if each == "RUN" else each for each in arguments),
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    heavy = "torch shap ccxt pandas pyarrow scipy numba sklearn xgboost backtrader alembic optuna plotly"
    assert not {name.partition(".")[0] for name in imported} & {*heavy.split(), *unused}


def test_progress_bars_go_to_the_terminal_and_not_into_the_json(small_file, tmp_path):
    screen, terminal = pty.openpty()
    command = [sys.executable, RUN_PY, "backtest", "--data", small_file, *QUICK_OPTIONS, "--json"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert json.load(process.stdout)["symbol"] == "ABC/USDT"
    os.close(screen)
    assert b"Fitting" in shown
    assert b"Explaining ABC/USDT" in shown


def test_the_trade_log_names_the_driver_and_the_side_of_the_band(cli, folder, small_run):
    lines = cli("trades", folder).out.splitlines()[1:]
    for line, trade in zip(lines, small_run.trades().itertuples(), strict=True):
        low, high = trade.what_if["close_band"]
        if (low is None) != (high is None):
            side, edge = line.split()[-2:]
            assert (side, float(edge)) == ("above" if low else "below", pytest.approx(low or high, rel=1e-5))
        if trade.reason == "signal":
            pushes = pd.Series(trade.shap["groups"] | {"Base value": trade.shap["base_value"]})
            assert (pushes.idxmax() if trade.side == "buy" else pushes.idxmin()) in line


def test_with_a_loss_guard_the_story_claims_only_the_signal(cli, small_file):
    cli("backtest", "--data", small_file, *QUICK_OPTIONS, "--set", "guards.max_daily_loss=0.5")
    assert "The signal would have been up had" in " ".join(cli("explain", "runs/abc", 2).out.split())


def test_the_help_groups_every_command_by_task(cli):
    commands = get_command(app).commands
    assert all(isinstance(command.rich_help_panel, str) for command in commands.values())
    shown = re.findall(r"^│ ([a-z]+) ", cli("-h").out, re.MULTILINE)
    assert shown[:3] == ["demo", "init", "backtest"]
    assert sorted(shown) == sorted(commands)


def test_a_wrong_path_is_answered_with_what_is_nearby(cli, folder):
    Path("runs/mine").mkdir(parents=True)
    Path("runs/mine/ledger.sqlite").touch()
    for typed in ("runs", "mine", "runs/mien"):
        assert f"Runs nearby: {Path('runs/mine')}." in cli("trades", typed).err
    Path("mine.toml").touch()
    assert "Configs nearby: mine.toml." in cli("backtest", "mine").err


def test_the_next_steps_work_after_a_run_without_trades(cli, small_file):
    out = cli("backtest", "--data", small_file, *QUICK_OPTIONS, "--set", "filter.edge_threshold=1000").out
    assert "The strategy made no trade." in out
    step = re.search("Next: whybt (.*)", out)[1]
    assert "The causal filter was closed" in cli(*step.split()).out


def test_data_that_names_no_pair_is_not_called_bitcoin(cli, small_file, folder):
    Path("candles.csv").write_bytes(small_file.read_bytes())
    assert cli("backtest", "--data", "candles.csv", *QUICK_OPTIONS).out.startswith("ASSET/CASH 4h")
    assert "BTC" not in cli("explain", "runs/asset", 1).out
    assert cli("diff", "runs/asset", folder).code == 0
    for command in ("paper", "preflight"):
        code, _, err = cli(command, "--set", "data.file=candles.csv")
        assert (code, "does not say which pair to trade" in err) == (2, True)
