"""Rows of every table are changed, deleted, inserted and reordered."""

import gzip
import sqlite3
from contextlib import closing

import pytest

import whybt
from tests.engine.audit.forgery import columns, forged, other_values, retally, tables
from tests.engine.audit.samples import FORMATS, make
from tests.paper.stage import ACTIVE, Stage, candle
from whybt.ledger.entries import decision_entries, trade_entries
from whybt.ledger.schema import REVISION, TABLES

# What a user's broker or a venue reported. It is an input, as the candles are, and the docs say so.
TAKEN_AS_STORED = {
    "replay": set(),
    "plugin": {
        "decisions.value",
        "fills.filled_at",
        "fills.receipt",
        "orders.client_id",
        "orders.kind",
        "orders.price",
        "orders.parent_id",
    },
    "rehearsal": {"fills.filled_at", "fills.receipt", "orders.client_id"},
    "paper": {"fills.filled_at", "fills.receipt", "orders.client_id"},
}


def troubled(folder):
    """A paper run with an operator, a refused order and a reset."""
    with Stage(folder, [*ACTIVE, "model.features=Open,Close,RSI_7", "data.history_start=2021-01"]) as run:
        run.at(candle(3, 1), lambda: run.operator().flatten())
        run.at(candle(6, 1), lambda: run.operator().resume())
        run.at(candle(12, 1), run.market.reset)
        run.run_until(candle(20, 1))
    return folder / "ledger.sqlite"


def results(folder):
    """All that a reader is told, apart from names of where things came from."""
    try:
        run = whybt.Run(folder)
        summary = {
            key: value
            for key, value in run.summary().items()
            if key in ("account", "buy_and_hold", "months", "trials", "reasons", "gaps")
        }
        return summary, trade_entries(run.ledger), list(decision_entries(run.ledger))
    except Exception as error:
        return repr(error)


def forgeries(ledger):
    with closing(sqlite3.connect(ledger)) as database:
        for table in tables(database):
            traded = " WHERE action != 'hold'" * (table == "decisions")
            seqs = [seq for [seq] in database.execute(f"SELECT seq FROM {table}{traded} ORDER BY seq")]
            middle = len(seqs) // 2
            picked = (
                seqs[middle : middle + 3]
                if table == "explanations"
                else seqs[-1:]
                if table == "candles"
                else seqs[middle : middle + 1]
            )
            for seq in picked:
                for name, kind in columns(database, table).items():
                    [value] = database.execute(
                        f'SELECT "{name}" FROM {table} WHERE seq = ?', [seq]
                    ).fetchone()
                    for other in other_values(value, kind):
                        yield f"{table}.{name}", f'UPDATE {table} SET "{name}" = ? WHERE seq = {seq}', [other]
            everything = ", ".join(f'"{name}"' for name in columns(database, table, 1))
            for seq in {*seqs[:1], *picked, *seqs[-1:]}:
                yield f"{table}: delete", f"DELETE FROM {table} WHERE seq = {seq}", []
                yield (
                    f"{table}: insert",
                    f"INSERT INTO {table} SELECT seq + 0.5, {everything} FROM {table} WHERE seq = {seq}",
                    [],
                )
            for first, second in zip(seqs[middle - 1 : middle + 1], seqs[middle : middle + 2], strict=False):
                if first != second:
                    swap = f"UPDATE {table} SET seq = {first + second} - seq WHERE seq IN ({first}, {second})"
                    yield f"{table}: reorder", swap, []


@pytest.fixture(scope="module", params=TAKEN_AS_STORED)
def original(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return request.param, troubled(folder) if request.param == "paper" else make(request.param, folder)


def test_with_the_chain_rebuilt_each_change_of_a_result_is_caught(original, tmp_path):
    (mode, ledger), missed = original, []
    truth, head = results(ledger.parent), whybt.verify(ledger.parent)["head"]
    with forged(ledger, tmp_path, rebuild=True):
        pass
    assert whybt.verify(tmp_path, head=head)["passed"]
    for name, statement, parameters in forgeries(ledger):
        # These have many variants, and are checked alike in every mode.
        if mode == "replay" or not name.startswith(("explanations.", "markets.settings", "model")):
            with forged(ledger, tmp_path, rebuild=True) as database:
                database.execute(statement, parameters)
            found = whybt.verify(tmp_path)
            if found["passed"] and name not in TAKEN_AS_STORED[mode] and results(tmp_path) != truth:
                missed.append((name, statement, str(parameters)[:300]))
            assert found.get("head") != head
    assert missed == []


def test_without_that_every_change_is_caught(original, tmp_path):
    (_, ledger), tried = original, set()
    head = whybt.verify(ledger.parent)["head"]
    for name, statement, parameters in forgeries(ledger):
        if (kind := name.partition(".")[0]) not in tried:
            tried.add(kind)
            with forged(ledger, tmp_path, rebuild=False) as database:
                database.execute(statement, parameters)
            # A paper run that has lost its last record looks like one that is still going.
            assert not whybt.verify(tmp_path, head=head if name == "events: delete" else None)["passed"], name
    everywhere = {each.name for each in TABLES.values()} - {"unfilled", "restatements", "joined"}
    assert tried >= everywhere | {"plugin": {"unfilled", "joined"}, "paper": {"restatements"}}.get(
        original[0], set()
    )


def setting(path, value):
    return f"UPDATE markets SET settings = json_set(settings, '$.{path}', {value})"


@pytest.mark.parametrize(
    ("mode", "statement", "field"),
    [
        ("replay", "SELECT 1", None),
        ("replay", "UPDATE headers SET mode = 'paper'", "trades_until"),
        ("replay", "UPDATE headers SET mode = 'paper'; UPDATE markets SET trades_until = NULL", "events"),
        ("replay", setting("account.fee", 0.002), "fee"),
        ("replay", setting("stops.stop_loss", 0.001), "action"),
        ("replay", setting("data.start", "'2021-01-05'"), "trades_from"),
        ("replay", setting("data.end", "'2021-02'"), "trades_until"),
        (
            "replay",
            "UPDATE markets SET features = json_set(features, '$[0].own', json('true'))",
            "features.Open",
        ),
        (
            "replay",
            "UPDATE markets SET features = json_set(features, '$[0].unit', 'base')",
            "features.Open.unit",
        ),
        ("replay", "UPDATE models SET rows = 0", "rows"),
        (
            "replay",
            "UPDATE candles SET open = open * 1.001 WHERE time = (SELECT MAX(filled_at) FROM fills)",
            "price",
        ),
        (
            "rehearsal",
            "UPDATE fills SET other_fees = '-5', receipt = json_set(receipt, '$.fees.BNB', '1')",
            "other_fees",
        ),
        ("rehearsal", "UPDATE orders SET spend = '100' WHERE id = 1", "spend"),
        ("rehearsal", "UPDATE fills SET filled_at = filled_at - 3600000", "value"),
        ("rehearsal", setting("account.slippage", 0.001), "value"),
        ("plugin", "UPDATE fills SET filled_at = 2 * filled_at", "filled_at"),
    ],
)
def test_with_the_tallies_rebuilt_too_the_records_still_disagree(mode, statement, field, tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(
        gzip.decompress((FORMATS / f"{REVISION}-{mode}.sqlite.gz").read_bytes())
    )
    with forged(tmp_path / "ledger.sqlite", tmp_path, rebuild=True) as database:
        database.executescript(statement)
    retally(tmp_path)
    assert [each["field"] for each in whybt.verify(tmp_path)["mismatches"]] == [field] * bool(field)
