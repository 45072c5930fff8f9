import gzip
import json
import re
from dataclasses import replace

import pytest

import whybt
from tests.engine.audit.forgery import forged
from tests.engine.audit.samples import FORMATS, MODES
from tests.markets import QUICK
from tests.paper.stage import Stage, candle
from tests.signals.test_combined import Windowed
from whybt.ledger.records import Decision
from whybt.ledger.schema import REVISION
from whybt.signals import notears


def test_a_real_run_verifies_and_prints_its_head(btc_run, cli):
    head, folder = btc_run.summary()["head"], btc_run.ledger.store
    finished = cli("verify", folder, "--head", head.upper())
    assert finished.code == 0
    assert "models 60 decisions 10,956 orders 1,106 fills 1,106 explanations 3,318" in " ".join(
        finished.out.split()
    )
    assert head in finished.out


def test_a_mismatch_names_the_record_the_field_and_both_values(small_run, cli, tmp_path):
    decision = small_run.ledger.read(Decision)[100]
    for rebuild, fields in ((False, ["digest", "score"]), (True, ["score"])):
        with forged(small_run.ledger.store.path, tmp_path, rebuild=rebuild) as database:
            database.execute("UPDATE decisions SET score = 0.25 WHERE decided_at >= ?", [decision.decided_at])
        finished = cli("verify", ".")
        assert (finished.code, re.findall(r"field (\w+)", finished.out)) == (1, fields)
        assert f"stored:   0.25\n  expected: {decision.score}" in finished.out
    [found] = json.loads(cli("verify", ".", "--json").out)["mismatches"]
    assert (found["table"], found["time"]) == (
        "decisions",
        small_run.decisions().decided_at[100].strftime("%FT%TZ"),
    )


def test_only_a_kept_digest_exposes_a_consistent_rewrite(small_run, cli, tmp_path):
    with forged(small_run.ledger.store.path, tmp_path, rebuild=True) as database:
        database.execute("UPDATE headers SET created_at = 0")
    assert "Only a digest kept elsewhere" in cli("verify", ".").out
    assert cli("verify", ".", "--head", small_run.ledger.head()).code == 1
    assert cli("verify", ".", "--head", "abc").code == 2


def test_a_paper_run_may_have_grown_since_its_digest_was_kept(tmp_path):
    with Stage(tmp_path) as run:
        kept, while_running = run.run_until(candle(2, 1)).ledger.head(), []
        run.at(candle(5, 1), lambda: while_running.append(whybt.verify(tmp_path, head=kept)))
        run.run_until(candle(6, 1))
    [found] = while_running
    assert (found["passed"], found["ended"]) == (True, False)
    assert found["kept_head_covers"] < found["records"]


def test_refit_finds_a_model_that_its_training_rows_do_not_give(small_file, small_run, tmp_path, monkeypatch):
    assert whybt.verify(small_run.ledger.store.path, refit=True)["passed"]
    honest = notears.NotearsLinear.fit
    with monkeypatch.context() as cheating:
        cheating.setattr(notears.NotearsLinear, "fit", lambda *given: replace(honest(*given), intercept=0.3))
        whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path)
    assert whybt.verify(tmp_path)["passed"]
    assert whybt.verify(tmp_path, refit=True)["mismatches"][0]["field"].endswith("refitted")


def test_refit_finds_other_numbers_that_give_the_same_scores(small_file, tmp_path, monkeypatch):
    def shifted(*given, honest=notears.NotearsLinear.fit):
        model = honest(*given)
        return replace(model, mean=model.mean + model.scale, intercept=model.intercept + model.weights.sum())

    with monkeypatch.context() as cheating:
        cheating.setattr(notears.NotearsLinear, "fit", shifted)
        whybt.backtest(data=small_file, overrides=QUICK, start="2021-10", out=tmp_path)
    assert whybt.verify(tmp_path, refit=True)["mismatches"][0]["field"].startswith(
        "state, refitted.signal.model.mean"
    )


def test_a_model_that_was_trained_past_its_first_decision_is_caught(small_run, tmp_path):
    with forged(small_run.ledger.store.path, tmp_path, rebuild=True) as database:
        database.execute("UPDATE models SET trained_until = trained_until + 14400000 WHERE id = 2")
    [found] = whybt.verify(tmp_path)["mismatches"]
    assert (found["id"], found["field"]) == (2, "trained_until")


def test_a_users_own_code_is_reported_as_not_recomputed(small_file, tmp_path, cli):
    options = {"data": small_file, "start": "2021-10-20", "overrides": [QUICK[0], "filter.edges="]}
    whybt.backtest(provider=Windowed(), explainers={"mine": lambda _: {}}, out="run", **options)
    finished = cli("verify", "run")
    assert finished.code == 0
    assert all(
        each in finished.out for each in ("Verified in part", "were not recomputed", "'mine' was not run")
    )
    with forged(tmp_path / "run/ledger.sqlite", tmp_path, rebuild=True) as database:
        database.execute(
            "UPDATE explanations SET content = json_set(content, '$.note', 'Moon') WHERE name = 'edges'"
        )
    assert whybt.verify(tmp_path)["mismatches"][0]["field"] == "edges.note"
    assert whybt.verify("run", provider=Windowed(), refit=True)["not_recomputed"] == [
        "The explainer 'mine' was not run again."
    ]


def test_todays_format_has_fixtures():
    assert {path.name for path in FORMATS.iterdir()} >= {f"{REVISION}-{mode}.sqlite.gz" for mode in MODES}


@pytest.mark.parametrize("stored", sorted(FORMATS.glob("*.gz")), ids=lambda path: path.name)
def test_every_format_opens_and_verifies(stored, tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(gzip.decompress(stored.read_bytes()))
    found = whybt.verify(tmp_path)
    assert (found["mismatches"], found["not_recomputed"], found["synthetic"]) == ([], [], True)
    run = whybt.Run(tmp_path)
    assert run.summary()["account"]["trades"] == found["counts"]["fills"] > 0
    assert "Drivers of the signal" in str(run.explain(1))


def test_a_newer_format_is_refused(small_run, tmp_path, cli):
    with forged(small_run.ledger.store.path, tmp_path, rebuild=False) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    finished = cli("verify", ".")
    assert (finished.code, "from a newer whybt" in finished.err) == (2, True)


@pytest.mark.parametrize(
    "change", ["seq = NULL", "seq = 'x'", "price = 'x'", "filled_at = 'x'", "side = x'00'"]
)
def test_nonsense_in_a_row_is_a_mismatch(change, small_run, tmp_path, cli):
    with forged(small_run.ledger.store.path, tmp_path, rebuild=False) as database:
        database.execute(f"UPDATE fills SET {change} WHERE id = 2")
    assert cli("verify", ".")[0] == cli("verify", ".", "--json")[0] == 1
