import json
import subprocess
import sys

import numpy as np
import pytest
import shap
from lightgbm import LGBMClassifier
from scipy.special import expit, logit
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import whybt
from tests.markets import as_frame, feature_rows, random_candles
from tests.runs import assert_adds_up, assert_bands_hold, rehearsed
from whybt.ledger.records import StoredModel
from whybt.signals.estimators.model import _FORESTS, EstimatorModel

CANDLES = random_candles(seed=1, count=1150, gaps=3, reversal=0.3)
MARKET, FEW = as_frame(CANDLES), ("Open", "Close", "RSI_7", "Volume")
OPTIONS = {
    "overrides": ["walk_forward.train=2 months", "filter.edges="],
    "start": "2021-06-28",
    "end": "2021-07-03",
}


def trade(out, estimator, features=FEW, **options):
    return whybt.backtest(
        data=MARKET, provider=whybt.SklearnProvider(estimator, features, **options), out=out, **OPTIONS
    )


@pytest.mark.parametrize(
    ("estimator", "features", "unit", "method"),
    [
        (LogisticRegression(), None, "log-odds", "shap's LinearExplainer"),
        (make_pipeline(StandardScaler(), Ridge()), FEW, "return", "shap's LinearExplainer"),
        (LinearSVC(), FEW, "margin", "shap's LinearExplainer"),
        (
            RandomForestClassifier(10, max_depth=4),
            FEW,
            "log-odds",
            "shap's TreeExplainer, rescaled from probability",
        ),
        (DecisionTreeClassifier(), FEW, "log-odds", "shap's TreeExplainer, rescaled from probability"),
        (RandomForestRegressor(10, max_depth=4), FEW, "return", "shap's TreeExplainer"),
        (HistGradientBoostingClassifier(max_iter=10), FEW, "log-odds", "shap's TreeExplainer"),
        (LGBMClassifier(n_estimators=10, verbose=-1), None, "log-odds", "shap's TreeExplainer"),
        (
            make_pipeline(StandardScaler(), PCA(3), LogisticRegression()),
            FEW,
            "log-odds",
            "all coalitions, exact",
        ),
        (
            GaussianNB(),
            (*FEW[2:], "RSI_14", "Stoch_RSI", "MACD", "MACD_Signal", "MACD_diff", "ATR", "OBV"),
            "log-odds",
            "shap's PermutationExplainer",
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_estimator_trades_with_explanations_that_hold(estimator, features, unit, method, tmp_path):
    trades = trade(tmp_path, estimator, features).trades()
    assert {each["method"] for each in trades.shap} == {method}
    assert {each["unit"] for each in trades.model} == {unit}
    # Opened without trust, so all of this comes from the stored numbers.
    run = whybt.Run(tmp_path)
    assert_adds_up(run)
    assert_bands_hold(run)
    assert run.explain(at="2021-07-02").entry["shap"]


def test_the_model_is_the_estimator_fitted_on_the_past_alone(tmp_path):
    decisions = trade(tmp_path, LogisticRegression()).decisions().set_index("decided_at")
    rows, known = feature_rows(CANDLES, FEW), MARKET.index + np.timedelta64(4, "h")
    fitted = np.flatnonzero((known >= "2021-04-01") & (known <= "2021-07-01"))[:-1]
    plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        rows[fitted], CANDLES.rose(slice(None))[fitted]
    )
    july = decisions["2021-07":]
    assert expit(july.score).tolist() == pytest.approx(
        plain.predict_proba(rows[known.isin(july.index)])[:, 1]
    )


@pytest.mark.parametrize("kind", _FORESTS)
def test_a_forest_scores_as_its_own_methods_do(kind):
    rows = feature_rows(CANDLES, FEW)[:-1]
    forest = kind(20, min_samples_leaf=9, random_state=0).fit(rows, CANDLES.rose(slice(None)))
    scores = EstimatorModel(forest, np.zeros(4), np.ones(4)).score(rows)
    assert np.isnan(rows).any()
    expected = (
        logit(forest.predict_proba(rows)[:, 1]) if hasattr(forest, "classes_") else forest.predict(rows)
    )
    assert scores.tolist() == expected.tolist()


def test_tree_values_are_the_shap_librarys(tmp_path):
    run = trade(tmp_path, RandomForestRegressor(10, max_depth=4))
    entry = run.explain(1).entry
    model = run.recall.models(run.ledger.read(StoredModel, hash=entry["model"]["hash"])[0]).signal.model
    row = (np.array([*entry["shap"]["inputs"].values()]) - model.mean) / model.scale
    assert [*entry["shap"]["values"].values()] == pytest.approx(
        shap.TreeExplainer(model.estimator).shap_values(row)
    )


def test_a_forest_from_a_config_is_the_same_on_paper(tmp_path):
    forest = {
        "provider": "sklearn",
        "estimator": "sklearn.ensemble:RandomForestClassifier",
        "options.n_estimators": 5,
    }
    overrides = [
        *OPTIONS["overrides"],
        *(f"model.{key}={json.dumps(value)}" for key, value in forest.items()),
    ]
    replay, paper = rehearsed(tmp_path, MARKET, **OPTIONS | {"overrides": overrides})
    assert replay.diff(paper)["same"]
    assert replay.trades().shap.equals(paper.trades().shap)


@pytest.fixture
def trained():
    rows = feature_rows(CANDLES, ["RSI_7", "RSI_14"])
    return LogisticRegression().fit(rows[20:800], CANDLES.rose(slice(20, 800))), rows


def test_a_trained_estimator_is_used_as_it_is_and_only_after_its_data(trained, tmp_path):
    estimator, rows = trained
    provider = whybt.SklearnProvider(estimator, ["RSI_7", "RSI_14"], trained_until="2021-05")
    decisions = whybt.backtest(
        data=MARKET, provider=provider, overrides="filter.edges=", out=tmp_path
    ).decisions()
    assert str(decisions.decided_at[0]) == "2021-06-01 00:00:00+00:00"
    assert decisions.score.tolist() == pytest.approx(
        estimator.decision_function(rows[-len(decisions) - 1 : -1])
    )
    assert decisions.model.nunique() == 1
    with pytest.raises(whybt.InputError, match="would look ahead"):
        whybt.backtest(
            data=MARKET, provider=provider, overrides="filter.edges=", start="2021-05", out=tmp_path / "b"
        )


def test_a_model_that_was_trained_with_missing_values_still_sees_them(tmp_path):
    def gappy(candles):
        return candles.volume.where(candles.close > candles.open)

    rows = gappy(MARKET).to_frame("gappy")
    estimator = HistGradientBoostingClassifier(max_iter=5).fit(rows[:800], CANDLES.rose(slice(800)))
    decisions = trade(tmp_path, estimator, [gappy], trained_until="2021-05").decisions()
    seen = rows.shift(freq="4h").loc[decisions.decided_at]
    assert seen.gappy.isna().any()
    assert decisions.score.tolist() == pytest.approx(estimator.decision_function(seen))


def test_a_paper_run_does_not_resume_with_another_estimator(tmp_path):
    def rehearse(strength):
        return whybt.paper(
            rehearse=MARKET, provider=whybt.SklearnProvider(Ridge(strength), FEW), out=tmp_path, **OPTIONS
        )

    assert rehearse(1).diff(rehearse(1))["same"]
    with pytest.raises(whybt.InputError, match="cannot resume with other settings"):
        rehearse(2)


def test_storing_an_estimator_loads_neither_torch_nor_dask():
    code = (
        "import sys; from sklearn.linear_model import Ridge;"
        "from whybt.signals.estimators.model import EstimatorModel;"
        "EstimatorModel.from_state(EstimatorModel(Ridge(), [0], [1]).state());"
        "assert not {'torch', 'dask'} & set(sys.modules);"
        "assert None not in [each for name, each in sys.modules.items() if name.startswith('sklearn')]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_mistakes_are_named(trained):
    named, until = MARKET[["open", "close"]].set_axis(["RSI_14", "ATR"], axis=1), {"trained_until": "2021-05"}
    words = np.where(MARKET.close > MARKET.open, "buy", "sell")
    for arguments, options, message in [
        ((trained[0],), {}, "is trained already"),
        ((trained[0],), {"trained_until": "2021-05"}, "trained on 2 features. Name them"),
        ((Ridge(),), {"trained_until": "2021-05"}, "is not trained"),
        ((LogisticRegression().fit(named, words),), until, "must have two numbers"),
        (
            (Ridge().fit(named, named.ATR), named.columns[::-1]),
            until,
            "trained on RSI_14, ATR, in that order",
        ),
        ((Ridge().fit(named, named.ATR), ["RSI_7", "ATR"]), until, "trained on RSI_14, ATR, in that order"),
        ((Ridge,), {}, "Give an instance"),
        ((PCA(),), {}, "neither a classifier nor a regressor"),
    ]:
        with pytest.raises(whybt.InputError, match=message):
            whybt.SklearnProvider(*arguments, **options)
    with pytest.raises(whybt.InputError, match=r"Wrap an estimator in whybt\.SklearnProvider"):
        whybt.backtest(data=MARKET, provider=Ridge())
