import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import whybt
from tests.markets import QUICK, as_frame, random_candles
from tests.runs import assert_adds_up, assert_bands_hold
from whybt.signals.combined import Combination
from whybt.signals.fitted import Fitted
from whybt.signals.linear import LinearModel
from whybt.signals.shapley import sampled
from whybt.signals.table import Layout

MARKET = as_frame(random_candles(seed=1, count=1150, gaps=3, reversal=0.3))
OPTIONS = {"data": MARKET, "start": "2021-06-25", "end": "2021-07-05"}
UNFILTERED = OPTIONS | {"overrides": [QUICK[0], "filter.edges="]}


class Reversal(whybt.Model):
    def score(self, inputs):
        return inputs[:, -2, 0] / inputs[:, -1, 0] - 1


class Windowed(whybt.Provider):
    features, lookback, unit = ("Close",), 3, "return"

    def fit(self, training):
        return Reversal()


def members():
    return [
        whybt.SklearnProvider(LogisticRegression(), ["RSI_7", "Open", "Close"]),
        whybt.SklearnProvider(Ridge(), ["Close", "Low"]),
        Windowed(),
    ]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    runs = (
        whybt.backtest(provider=each, out=tmp_path_factory.mktemp("run"), **UNFILTERED) for each in members()
    )
    return np.array([run.decisions().score for run in runs])


def test_a_vote_is_the_majority_of_its_members(alone, tmp_path):
    run = whybt.backtest(provider=whybt.Combined(members(), method="vote"), out=tmp_path, **UNFILTERED)
    ups = (alone > 0).sum(axis=0)
    assert set(ups) == {0, 1, 2, 3}
    assert (run.decisions().signal == "up").tolist() == (ups >= 2).tolist()
    assert_adds_up(run)
    assert_bands_hold(run)
    assert "and the casting vote" in " ".join(str(run.explain(1)).split())


def test_a_mean_is_of_probabilities_with_returns_put_on_that_scale(alone, tmp_path):
    run = whybt.backtest(
        provider=whybt.Combined(members(), weights=np.array([2, 1, 1])), out=tmp_path, **UNFILTERED
    )
    july = (run.decisions().decided_at >= "2021-07").to_numpy()
    deviation = MARKET.close["2021-03-31 20:00":"2021-06-30 20:00"].pct_change().std(ddof=0)
    chances = expit(alone * np.array([[1], *[[np.pi / np.sqrt(3) / deviation]] * 2]))
    expected = logit(np.average(chances, axis=0, weights=[2, 1, 1]))
    assert run.decisions().score[july].tolist() == pytest.approx(expected[july])
    assert_adds_up(run)
    assert_bands_hold(run)


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(1, 4)), min_size=2, max_size=6))
def test_a_vote_is_up_only_with_more_than_half_of_the_weight(votes):
    scores, weights = np.array(votes, float).T
    nothing = np.empty(0)
    constants = [
        Fitted(LinearModel((), nothing, nothing, nothing, each), Layout(()), "log-odds", 1) for each in scores
    ]
    [score] = Combination("vote", constants, weights / weights.sum(), np.ones(len(scores))).score(
        np.empty((1, 0))
    )
    assert (score > 0) == (2 * weights[scores > 0].sum() > weights.sum())


def test_margins_have_no_scale_for_a_mean():
    with pytest.raises(whybt.InputError, match="no scale in common"):
        whybt.Combined([*members(), whybt.SklearnProvider(LinearSVC())])


def test_members_come_from_a_config_and_open_without_trust(tmp_path):
    (tmp_path / "two.toml").write_text(
        '[model]\nprovider = "combined"\n[[model.members]]\ntrials = 3\n'
        '[[model.members]]\nprovider = "sklearn"\nestimator = "sklearn.linear_model:Ridge"\n'
    )
    whybt.backtest(
        tmp_path / "two.toml",
        out=tmp_path,
        **OPTIONS,
        overrides=[*UNFILTERED["overrides"], "model.members.1.options.alpha=50"],
    )
    assert_bands_hold(whybt.Run(tmp_path))
    with pytest.raises(whybt.InputError, match=r"model\.members\.1\.horizn is not a setting.*'horizon'"):
        whybt.load_config(tmp_path / "two.toml", "model.members.1.horizn=2")


def test_any_provider_runs_under_the_causal_filter(small_file, tmp_path):
    causal = whybt.backtest(data=small_file, overrides=QUICK, out=tmp_path / "a")
    graph = [each.replace("model.", "filter.graph.") for each in QUICK]
    run = whybt.backtest(data=small_file, provider=Windowed(), overrides=graph, out=tmp_path / "b")
    assert run.months().weights.tolist() == causal.months().weights.tolist()
    assert run.decisions().filter_open.equals(causal.decisions().filter_open)
    assert set(run.decisions().filter_open) == {True, False}
    assert run.graph("2021-08").equals(causal.graph("2021-08"))
    buys = run.trades().query("side == 'buy'")
    assert all(list(each["values"]) == ["Close"] for each in buys.shap)
    assert all("Open" in {edge["source"] for edge in edges} for edges in buys.edges)


@pytest.mark.parametrize("count", [4, 10])
def test_values_by_coalition_match_the_shap_library_and_leave_numpys_seed_alone(count):
    random = np.random.default_rng(0)
    background, one, weights = (
        random.normal(size=(20, count)),
        random.normal(size=count),
        random.normal(size=(count, 3)),
    )

    def score(rows):
        return np.tanh(rows @ weights).prod(axis=1)

    exact = shap.ExactExplainer(score, lambda kept, row: (np.where(kept, row, background),))(
        one[None]
    ).values[0]
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    found = sampled(score, one, background)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert found.base_value + found.values.sum() == pytest.approx(score(one[None])[0])
    assert (np.abs(found.values - exact) <= (1e-12 if count == 4 else 4 * found.errors)).all()
