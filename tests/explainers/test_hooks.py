import numpy as np
import pytest
import shap

import whybt
from tests.markets import QUICK, as_frame, feature_rows, random_candles
from whybt.ledger.records import StoredModel
from whybt.market.times import Period, iso, parse_period


@pytest.mark.parametrize("seed", range(4))
def test_shap_values_sum_to_the_score(seed, tmp_path):
    data = as_frame(random_candles(seed, count=1800, gaps=4))
    trades = whybt.backtest(data=data, overrides=[*QUICK, "filter.edges=[]"], out=tmp_path).trades()
    assert len(trades) > 5
    for trade in trades.itertuples():
        for parts in ("values", "groups"):
            total = trade.shap["base_value"] + sum(trade.shap[parts].values())
            assert total == pytest.approx(trade.score, abs=1e-12)
        assert (trade.edges, trade.edges_note) == ([], "This run has no causal filter.")


def test_the_closed_form_equals_the_shap_library(small_run):
    entry, candles = small_run.explain(1).entry, small_run.ledger.candles()
    [stored] = small_run.ledger.read(StoredModel, hash=entry["model"]["hash"])
    model, table = small_run.recall.models(stored).signal, feature_rows(candles)
    background = table[candles.settled_in(Period(stored.trained_from, stored.trained_until))]
    row = table[candles.closed_by(parse_period(entry["decided_at"]).start) - 1]

    # The library's own masker takes values within 1e-5 of each other as equal, which this one does not.
    def masker(kept, row):
        return (np.where(kept, row, background),)

    # The library is given only the scoring function, so it shares no formula with ours.
    theirs = shap.PermutationExplainer(model.score, masker, seed=0)(row[None], silent=True)
    assert list(entry["shap"]["values"].values()) == pytest.approx(theirs.values[0], abs=1e-9)
    assert entry["shap"]["base_value"] == pytest.approx(theirs.base_values[0], abs=1e-9)
    assert list(entry["shap"]["inputs"].values()) == row.tolist()


def test_edges_are_the_models_nonzero_weights(small_run):
    weights = small_run.months().set_index("month").weights
    for trade in small_run.trades().itertuples():
        expected = {name: weight for name, weight in weights[f"{trade.decided_at:%Y-%m}"].items() if weight}
        assert {edge["source"]: edge["weight"] for edge in trade.edges} == expected
        needed = [edge["source"] for edge in trade.edges if edge["needed_by_filter"]]
        assert needed == (["Open"] if trade.filter_open else [])


def test_own_explainers_see_no_future_and_failures_block_nothing(small_file, small_run, tmp_path):
    explainers = {
        "latest": lambda moment: {"known": iso(moment.candles.close_time[-1]), "ok": np.True_},
        "raises": lambda moment: 1 / 0,
        "not_json": lambda moment: {"value": np.nan},
        "writes": lambda moment: moment.candles.close.fill(0),
        "meddles": lambda moment: moment.model.model.weights.fill(0),
    }
    run = whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path, explainers=explainers)
    trades = run.trades()
    assert trades.drop(columns=["custom", "failed"]).equals(
        small_run.trades().drop(columns=["custom", "failed"])
    )
    entry = run.explain(2).entry
    assert entry["custom"] == {"latest": {"known": entry["decided_at"], "ok": True}}
    assert list(entry["failed"]) == ["raises", "not_json", "writes", "meddles"]
    assert "This explainer failed: ZeroDivisionError" in str(run.explain(2))
    assert run.summary()["failed_explanations"] == 4 * len(trades)


def test_a_built_in_explainer_cannot_be_replaced(tmp_path, small_file):
    with pytest.raises(whybt.InputError, match="'shap' is a built-in explainer"):
        whybt.backtest(data=small_file, out=tmp_path, explainers={"shap": dict})
