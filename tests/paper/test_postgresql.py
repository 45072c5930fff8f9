import os
from uuid import uuid4

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import whybt
from tests.chain import recompute_head
from tests.markets import QUICK
from tests.paper.stage import ALWAYS_UP, candle
from whybt.ledger.location import Store
from whybt.ledger.schema import metadata
from whybt.ledger.writer import live_ledger


@pytest.fixture
def database():
    """The URL of a new, empty database."""
    if not (server := os.environ.get("WHYBT_TEST_POSTGRES")):
        pytest.skip(
            "needs a PostgreSQL server on which databases may be created: set WHYBT_TEST_POSTGRES to its URL"
        )
    store, name = Store.at(server), f"whybt_test_{uuid4().hex}"
    with store.engine(writable=True).connect().execution_options(isolation_level="AUTOCOMMIT") as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        yield store.url.set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_backtest_is_the_same_as_in_a_file(database, small_file, small_run):
    run = whybt.backtest(data=small_file, overrides=QUICK, out=database)
    assert run.trades().equals(small_run.trades())
    assert run.months().equals(small_run.months())
    assert run.explain(at="2021-07-03").entry == small_run.explain(at="2021-07-03").entry
    assert whybt.verify(database, head=recompute_head(run.ledger.store))["mismatches"] == []
    with pytest.raises(whybt.InputError, match="never overwritten"):
        whybt.backtest(data=small_file, overrides=QUICK, out=database, overwrite=True)
    with run.ledger.store.engine(writable=True).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for statement in ("UPDATE fills SET fee = '0'", "DELETE FROM decisions", "TRUNCATE candles"):
            with pytest.raises(sa.exc.DBAPIError, match="append-only"):
                connection.exec_driver_sql(statement)
            connection.rollback()


def test_an_interrupted_backtest_leaves_the_database_empty(database, small_file):
    def interrupt(moment):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        whybt.backtest(data=small_file, overrides=QUICK, out=database, explainers={"stop": interrupt})
    assert sa.inspect(Store.at(database).engine(writable=False)).get_table_names() == []


def test_a_paper_run_resumes_takes_commands_and_is_not_blocked_by_a_reader(database, stage):
    run = stage(ALWAYS_UP, out=database)
    run.fail("POST order", "cut", carried_out=True)
    run.run_until(candle(0) + 500)
    with run.store.engine(writable=False).connect() as reader:
        for table in metadata.tables.values():
            reader.execute(table.select())
        run.at(candle(1, 5), lambda: run.operator().flatten())
        result = run.run_until(candle(2, 1))
    assert result.trades().reason.tolist() == ["signal", "flatten"]
    assert len(run.sent) == 2
    assert whybt.verify(database, head=recompute_head(run.store))["kept_head_covers"]
    assert whybt.verify(database)["mismatches"] == []
    with live_ledger(run.store), pytest.raises(whybt.InputError, match="Another process"):
        run.run_until(candle(3, 1))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:1/runs",
        "postgresql://me@127.0.0.1:1/runs?password=hunter2",
        "postgresql://me:p@hunter2@127.0.0.1:1/runs",
        "postgresql://me:hunter2@127.0.0.1:port/runs",
        "mysql://me:hunter2@127.0.0.1:1/runs",
    ],
)
def test_a_password_is_never_shown(url, cli, small_file):
    for command in (["status", url], ["backtest", "--data", small_file, f"--set={QUICK[0]}", "--out", url]):
        code, out, err = cli(*command)
        assert (code, "hunter2" in out + err) == (2, False)
