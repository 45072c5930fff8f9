"""Checks each stored model, and gives its signals and explanations again."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whybt.arrays import Floats
from whybt.engine.audit.choices import ChoiceAudit
from whybt.engine.audit.mismatch import TOLERANCES, MismatchError, equal, require
from whybt.engine.journal import (
    Explanations,
    model_details,
    state_hash,
    stored_gate,
    traded_decisions,
    trained_on,
)
from whybt.engine.plan import signals_of
from whybt.engine.recall import Recall
from whybt.explainers.attributions import summed
from whybt.explainers.edges import edges_of
from whybt.explainers.hooks import Case
from whybt.jsontext import compact_json
from whybt.ledger.records import Decision, Explanation, ModelState, Record, StoredModel
from whybt.market.spans import Span
from whybt.market.times import iso
from whybt.plugins import NeedsCodeError
from whybt.signals.catalogue import Feature
from whybt.signals.catalogue.feature import SUMS
from whybt.signals.panel import Models
from whybt.signals.settings import OwnSettings
from whybt.strategies.policy import Signal

_MAY_NOT_LEARN = ("buy_and_hold", "persistence", "combined", "object")
_LONGEST_NAME = 100
_ALWAYS = ("shap", "what_if", "edges")


class ModelAudit:
    """Of one symbol, whose `records` it is given beforehand so that it can work a model at a time."""

    def __init__(self, recall: Recall, records: Sequence[Record], skipped: set[str], *, refit: bool) -> None:
        self._recall, self._config, self._skipped, self._refit = recall, recall.config, skipped, refit
        self.candles, self._hashes = recall.table.candles, set[str]()
        self.current: StoredModel | None = None
        self._stored: dict[int, StoredModel] = {}
        self._models: dict[int, Models | None] = {}
        self._signals: dict[int, Signal] = {}
        self._slack, self.refitted, self._filter_open = 0.0, 0, False
        self.on_trust = Counter[str]()
        # A refit works out every trial, so none is then taken as stored.
        self._choices = ChoiceAudit(recall, skipped, Counter() if refit else self.on_trust)
        self._decisions: defaultdict[int | None, list[Decision]] = defaultdict(list)
        self._told = {(each.decided_at, each.name): each for each in records if isinstance(each, Explanation)}
        self._expected: dict[int, dict[int, dict[str, Any]]] = {}
        self._names: dict[int, tuple[str, ...]] = {}
        self.traded = {each.decided_at: each for each in traded_decisions(records)}
        for each in records:
            if isinstance(each, Decision):
                self._decisions[each.model_id].append(each)

    def check_state(self, state: ModelState) -> None:
        equal("hash", state.hash, state_hash(state.state))
        self._hashes.add(state.hash)

    def check_model(self, stored: StoredModel) -> None:
        equal("id", stored.id, len(self._stored) + 1)
        require("hash", stored.hash, stored.hash in self._hashes, "the hash of a state stored before it")
        require("id", stored.id, self._decisions[stored.id], "a model that decided something")
        details = json.loads(stored.details)
        self._check_spans(stored, details["horizon"])
        equal("details.provider", details["provider"], self._config.model.provider)
        equal(
            "details.thresholds",
            details["thresholds"],
            self._config.rule.thresholds(details["unit"])._asdict(),
        )
        self.current = self._stored[stored.id] = stored
        # A paper run may explain a trade after the next model has come.
        self._models = {key: each for key, each in self._models.items() if key == stored.id - 1}
        self._expected = {key: each for key, each in self._expected.items() if key == stored.id - 1}
        self._signals = {}
        self._choices.check(stored, models := self._restored(stored))
        self._filter_open = stored_gate(self._config, stored).is_open
        if models:
            self._check_facts(stored, models)
            rows = self._rows(stored)
            found = signals_of(self._config, self._recall.table, rows, stored.id, models)
            self._signals = dict(zip(self.candles.close_time[rows].tolist(), found, strict=True))
            self._slack = TOLERANCES["scores"] * max(abs(each.score) for each in found)
            if self._refit:
                self._check_refit(stored, models, np.array([each.score for each in found]))

    def signal(self, decision: Decision, close_time: int, *, may_be_late: bool) -> Signal:
        """The signal on the candle that closed then. It has the stored score, once that is found right."""
        if not (stored := self.current) or decision.score is None:
            raise MismatchError("model_id", decision.model_id, "a model stored before it, and its score")
        equal("model_id", decision.model_id, stored.id)
        in_time = stored.decides_from <= close_time and (may_be_late or close_time < stored.decides_until)
        require(
            "decided_at",
            iso(close_time),
            in_time,
            f"a time from {iso(stored.decides_from)} to {iso(stored.decides_until)}",
        )
        if found := self._signals.get(close_time):
            equal("score", decision.score, found.score, slack=self._slack)
            if close_time == decision.decided_at and decision.reason != "own_strategy":
                equal("volatility", decision.volatility, found.volatility)
        return Signal(stored.id, decision.score, self._filter_open, decision.volatility)

    def check_explanation(self, stored: Explanation) -> None:
        decision = self.traded.get(stored.decided_at)
        if not decision:
            raise MismatchError("decided_at", iso(stored.decided_at), "the time of a decision that traded")
        if (expected := self._explained(decision).get(stored.name)) is None:
            if stored.name not in _ALWAYS:
                self._skipped.add(f"The explainer {stored.name!r} was not run again.")
            elif stored.content:
                self._check_without_code(stored.name, json.loads(stored.content), decision)
        elif stored.content != expected.content:
            equal("error", stored.error, expected.error)
            _same_explanation(
                stored.name, json.loads(stored.content or "null"), json.loads(expected.content or "null")
            )
        else:
            equal("error", bool(stored.error), bool(expected.error))

    def check_explained(self, decision: Decision) -> None:
        """A trade must have every built-in explanation, and every one that the config names."""
        if decision.decided_at not in self._names:
            self._explained(decision)
        for name in self._names[decision.decided_at] or _ALWAYS:
            if (decision.decided_at, name) not in self._told:
                raise MismatchError(f"explanations.{name}", "nothing", "an explanation", decision)

    def _check_without_code(self, name: str, told: Any, decision: Decision) -> None:
        if name == "edges":
            equal("edges", told, edges_of(stored_gate(self._config, self._stored[decision.model_id or 0])))
        elif name == "shap":
            parts = [told["base_value"], *told["values"].values()]
            slack = TOLERANCES["explanations"] * sum(map(abs, parts))
            equal("shap: its sum", float(sum(parts)), decision.score, slack=slack)
            for level, key in SUMS.items():
                equal(f"shap.{key}", told[key], summed(told["values"], self._described, level), slack=slack)
        else:
            equal("what_if.close", told["close"], decision.close)

    @cached_property
    def _described(self) -> dict[str, Feature]:
        return self._recall.ledger.features()

    def _check_spans(self, stored: StoredModel, horizon: int) -> None:
        first = self._decisions[stored.id][0].decided_at
        schedule, timeframe = self._config.walk_forward, self.candles.timeframe
        require(
            "trained_until",
            iso(stored.trained_until),
            stored.trained_until <= first,
            f"no later than its first decision, {iso(first)}",
        )
        equal("trained_from", iso(stored.trained_from), iso(schedule.window(stored.trained_until).start))
        settings = self._config.model
        learns = settings.provider not in _MAY_NOT_LEARN and not isinstance(settings, OwnSettings)
        if stored.rows or (learns and not getattr(settings, "trained_until", None)):
            equal(
                "rows", stored.rows, len(self.candles[self.candles.settled_in(trained_on(stored), horizon)])
            )
        period = Span.parse(schedule.refit, timeframe).period_of(stored.trained_until)
        delay = stored.decides_until - period.end
        if self._recall.ledger.header.mode != "paper":
            require(
                "decides_until",
                iso(stored.decides_until),
                delay >= 0 and not delay % timeframe,
                f"whole candles after {iso(period.end)}",
            )
            equal("decides_from", iso(stored.decides_from), iso(period.start + delay))

    def _check_facts(
        self, stored: StoredModel, models: Models, tolerance: float = TOLERANCES["scores"]
    ) -> None:
        details = json.loads(stored.details)
        equal("edges", json.loads(stored.edges), models.edges, tolerance, 1e-12)
        for key, value in json.loads(compact_json(model_details(self._config, models))).items():
            # Only a model that keeps a fact among its numbers can confirm it.
            if not isinstance(value, list | dict) or key == "graph":
                equal(f"details.{key}", details.get(key), value, tolerance)

    def _check_refit(self, stored: StoredModel, models: Models, scores: Floats) -> None:
        try:
            fit = self._recall.refit(stored)
        except NeedsCodeError as error:
            self._skipped.add(f"The models were not fitted again. {error}")
            return
        equal("rows, refitted", stored.rows, fit.rows)
        signal, rows = fit.models.signal, self._rows(stored)
        again = signal.score(self._recall.table.inputs(signal.layout, rows))
        tolerance, worst = TOLERANCES["refitted_scores"], int(np.abs(again - scores).argmax())
        at = iso(self.candles.close_time[rows][worst])
        equal(
            f"score at {at}, refitted",
            float(scores[worst]),
            float(again[worst]),
            0,
            tolerance * np.abs(scores).max(),
        )
        ours, theirs = (json.loads(compact_json(each.state())) for each in (models, fit.models))
        equal("state, refitted", _numbers(ours), _numbers(theirs), tolerance, 1e-9)
        self._check_facts(stored, fit.models, tolerance)
        self.refitted += 1

    def _rows(self, stored: StoredModel) -> slice:
        first, last = (self.candles.closed_by(self._decisions[stored.id][end].decided_at) for end in (0, -1))
        return slice(first - 1, last)

    def _restored(self, stored: StoredModel) -> Models | None:
        if stored.id not in self._models:
            try:
                self._models[stored.id] = self._recall.models(stored)
            except NeedsCodeError as error:
                self._skipped.add(f"Scores and explanations were not recomputed. {error}")
                self._models[stored.id] = None
        return self._models[stored.id]

    def _explained(self, decision: Decision) -> dict[str, Any]:
        """Its explanations by name. Those of all of its model's trades are worked out with it."""
        stored = self._stored[decision.model_id or 0]
        if stored.id not in self._expected:
            traded = [each for each in self._decisions[stored.id] if each.decided_at in self.traded]
            cases = [
                Case(each.decided_at, each.reason, each.level, self._counterfactual(each)) for each in traded
            ]
            models, hooks = self._restored(stored), self._explanations.hooks
            found = (
                hooks.explain(self._recall.table, models, trained_on(stored), cases)
                if models
                else [[]] * len(cases)
            )
            self._expected[stored.id] = expected = {}
            for case, outcomes in zip(cases, found, strict=True):
                expected[case.decided_at] = {each.name: each for each in outcomes}
                self._names[case.decided_at] = tuple(expected[case.decided_at])
        return self._expected[stored.id][decision.decided_at]

    def _counterfactual(self, decision: Decision) -> Any:
        told = self._told.get((decision.decided_at, "counterfactual"))
        return told and told.content and json.loads(told.content)

    @cached_property
    def _explanations(self) -> Explanations:
        return Explanations(self._config, self._recall.table.features, self._recall.own_explainers)


def _numbers(state: Any) -> Any:
    """A state without its packed bytes, which need not repeat. The scores stand for those."""
    if isinstance(state, dict):
        return {key: _numbers(each) for key, each in state.items()}
    if isinstance(state, list):
        return list(map(_numbers, state))
    return None if isinstance(state, str) and len(state) > _LONGEST_NAME else state


def _same_explanation(name: str, stored: Any, expected: Any) -> None:
    tolerance = TOLERANCES["explanations"]
    if name != "shap" or not isinstance(stored, dict) or not expected:
        equal(name, stored, expected, tolerance, 1e-12)
        return
    # Networks sum their coalitions in single precision, so small values are only as exact as the largest.
    slack = TOLERANCES["shap_values"] * max(map(abs, expected["values"].values()), default=0)
    for key in {**expected, **stored}:
        equal(
            f"shap.{key}",
            stored.get(key),
            expected.get(key),
            tolerance,
            0 if key in ("inputs", "typical") else slack,
        )
