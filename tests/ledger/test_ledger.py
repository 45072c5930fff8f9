import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import whybt
from tests.chain import recompute_head
from tests.markets import QUICK
from whybt.ledger.location import Store
from whybt.ledger.records import Candle
from whybt.ledger.schema import TABLES, metadata
from whybt.ledger.writer import replay_ledger
from whybt.market.files import read_candles


@pytest.fixture
def copied(small_run, tmp_path):
    return shutil.copy(small_run.ledger.store.path, tmp_path / "ledger.sqlite")


def test_every_record_is_in_the_chain(small_run):
    assert recompute_head(small_run.ledger.store) == small_run.summary()["head"]


def test_awkward_floats_hash_as_they_are_stored(tmp_path):
    with replay_ledger(Store.at(tmp_path)) as ledger:
        ledger.append(Candle("Ä/B", 0, 1e22, 5e-324, 0.1 + 0.2, 3.0, -0.0))
    assert recompute_head(Store.at(tmp_path))


def test_the_migration_creates_the_declared_tables(small_run):
    with small_run.ledger.store.engine(writable=False).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_rows_can_be_neither_changed_nor_deleted(copied):
    with closing(sqlite3.connect(copied)) as database:
        database.execute("INSERT INTO unfilled VALUES (0, 1, '', '', 0, '', '')")
        database.execute("INSERT INTO joined VALUES (0, 1, '', '', 0, '')")
        database.execute("INSERT INTO restatements VALUES (0, 1, '', '', 0, '', '', '', '')")
        for table in TABLES.values():
            for statement in (f"UPDATE {table.name} SET version = 2", f"DELETE FROM {table.name}"):
                with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                    database.execute(statement)


def test_it_holds_the_settings_the_versions_and_the_exact_candles(small_run, small_file):
    header, stored, read = (
        small_run.ledger.header,
        small_run.ledger.candles(),
        read_candles(small_file).candles,
    )
    data = json.loads(small_run.ledger.market.settings)["data"]
    assert (data["file"], data["symbol"], data["timeframe"]) == ("ABCUSDT_4h.csv", "ABC/USDT", "4h")
    assert data["history_start"] == "2021-01-01T00:00:00Z"
    assert json.loads(header.versions)["numpy"] == np.__version__
    assert np.array_equal([stored.time, *stored.columns.values()], [read.time, *read.columns.values()])


def test_an_existing_run_is_replaced_only_when_asked_and_only_by_a_finished_one(copied, small_file):
    def interrupt(moment):
        raise KeyboardInterrupt

    before, options = copied.read_bytes(), {"data": small_file, "overrides": QUICK, "out": copied.parent}
    with pytest.raises(whybt.InputError, match=r"already exists.*--overwrite"):
        whybt.backtest(**options)
    with pytest.raises(KeyboardInterrupt):
        whybt.backtest(**options, overwrite=True, explainers={"stop": interrupt})
    assert copied.read_bytes() == before
    assert whybt.backtest(**options, overwrite=True, start="2021-10").summary()["start"].startswith("2021-10")
    assert {path.name for path in copied.parent.iterdir()} == {"ledger.sqlite", "lock"}


def test_a_killed_run_never_looks_finished(small_file, tmp_path):
    kill = "{'kill': lambda moment: os.kill(os.getpid(), 9)}"
    call = f"whybt.backtest(data={str(small_file)!r}, overrides={QUICK}, out='run', explainers={kill})"
    assert (
        subprocess.run([sys.executable, "-c", f"import os, whybt; {call}"], cwd=tmp_path).returncode
        == -signal.SIGKILL
    )
    with pytest.raises(whybt.InputError, match="interrupted"):
        whybt.Run(tmp_path / "run")
    assert len(
        whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path / "run", overwrite=True).trades()
    )


def test_reading_changes_nothing(copied):
    before, run = copied.read_bytes(), whybt.Run(copied.parent)
    run.summary(), run.explain(at="2021-10-02"), run.graph("2021-10")
    assert copied.read_bytes() == before
    assert list(copied.parent.iterdir()) == [copied]


def test_a_newer_format_is_refused(copied):
    with closing(sqlite3.connect(copied)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(whybt.InputError, match="from a newer whybt"):
        whybt.Run(copied)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(content)
    with pytest.raises(whybt.InputError, match="not a whybt ledger"):
        whybt.Run(tmp_path)


@pytest.mark.parametrize("out", ["odd ?mode=memory #1 %41 ü", "sqlite:///one.db"])
def test_any_folder_name_or_url_holds_a_run(out, small_file, small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whybt.backtest(data=small_file, overrides=QUICK, out=out)
    assert whybt.Run(out).trades().equals(small_run.trades())
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".lock"] == [
        out.removeprefix("sqlite:///")
    ]


def test_an_open_run_notices_that_it_was_replaced(copied, small_file):
    run = whybt.Run(copied)
    whybt.backtest(data=small_file, overrides=QUICK, start="2021-10", out=copied, overwrite=True)
    with pytest.raises(whybt.InputError, match="was replaced"):
        run.summary()
