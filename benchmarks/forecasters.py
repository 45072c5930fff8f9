"""A forecaster's counterfactuals against the paper's plain method, and its SHAP against KernelExplainer."""

from collections import defaultdict
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import shap
from threadpoolctl import threadpool_limits

import whybt
from benchmarks.timing import report, timed
from whybt.engine.journal import Explanations, trained_on
from whybt.explainers.counterfactuals.answers import Limits, reversal_problem
from whybt.explainers.counterfactuals.scene import Scene
from whybt.explainers.counterfactuals.search import nearest
from whybt.explainers.hooks import Case
from whybt.ledger.records import Decision, StoredModel
from whybt.research.forecasting.descent import descend


def compare(file):
    for provider in ("cnn_lstm_vae", "nbeats"):
        with TemporaryDirectory() as folder:
            overrides = {"model.provider": provider, "filter.edges": []}
            run = whybt.backtest(data=file, start="2024-10", end="2025-09", overrides=overrides, out=folder)
            by_model = _trades(run)
        with threadpool_limits(1):
            _counterfactuals(provider, by_model)
            _shap(provider, by_model[-1][0])


def _trades(run):
    recall, cases = run.recall, defaultdict(list)
    for each in run.ledger.read(Decision):
        if each.action != "hold":
            cases[each.model_id].append(Case(each.decided_at, each.reason))
    hooks = Explanations(recall.config, recall.table.features).hooks
    return [
        list(hooks.moments(recall.table, recall.models(stored), trained_on(stored), cases[stored.id]))
        for stored in run.ledger.read(StoredModel)
        if cases[stored.id]
    ]


def _counterfactuals(provider, by_model):
    limits = Limits(0.2)

    def distances(moments, search):
        problem = reversal_problem(Scene(moments), limits)
        found = problem.judge(search(problem))
        return (problem.distance(found.change) * found.solved).tolist()

    def plain(moment):
        return distances([moment], lambda problem: descend(problem, problem.everyone))[0]

    ours, theirs, seconds = [], [], np.zeros(2)
    plain(by_model[0][0])
    for moments in by_model:
        moments[0].model.score(
            moments[0].input[None]
        )  # A backtest has made its double-precision copy by now.
        batch, quick = timed(distances, moments, nearest)
        singles, slow = timed(list, map(plain, moments))
        ours, theirs = ours + batch, theirs + singles
        seconds += quick, slow
    report(f"{provider}, counterfactuals of {len(ours)} trades", "the plain method one at a time", *seconds)
    ratios = [a / b for a, b in zip(ours, theirs, strict=True) if a and b]
    print(
        f"  found: whybt {sum(map(bool, ours))}, plain {sum(map(bool, theirs))}; where both did, whybt's "
        f"distance is {mean(ratios):.2f} of plain's on average and {max(ratios):.2f} at most"
    )


def _shap(provider, moment):
    model, one = moment.model.model, moment.input
    background = model.comparable(moment.background(), one)

    def kernel(score):
        explainer = shap.KernelExplainer(
            lambda cells: score(cells.reshape(-1, *one.shape)), background.reshape(len(background), -1)
        )
        return explainer.shap_values(one.ravel(), silent=True, l1_reg=False)

    for precision, score in (("double", model.score), ("single", model.rough_score)):
        ours = np.median([timed(moment.model.attribute, one, moment.background)[1] for _ in range(9)])
        peer = f"KernelExplainer over {one.size} cells in {precision} precision"
        report(f"{provider}, SHAP of one trade", peer, ours, timed(kernel, score)[1])
