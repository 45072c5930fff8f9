"""Checks what the filter knew of each model beyond its weights: their stability, and the choice of an edge."""

import json
from collections import Counter

from whybt.engine.audit.mismatch import equal
from whybt.engine.journal import stored_gate, stored_state
from whybt.engine.recall import Recall
from whybt.ledger.records import StoredModel
from whybt.market.spans import MONTH
from whybt.plugins import NeedsCodeError
from whybt.signals.gate import CHOICE, STABILITY, TRIALS
from whybt.signals.panel import FILTER, Models
from whybt.signals.selection import MonthTrial, choice_time, chosen, trials_of
from whybt.signals.walk_forward import Memory


class ChoiceAudit:
    """Stability, and the trials of months before the run, come from fits that only a refit repeats."""

    def __init__(self, recall: Recall, skipped: set[str], on_trust: Counter[str]) -> None:
        self._recall, self._skipped, self._on_trust, self._memory = recall, skipped, on_trust, Memory()
        self._filter = recall.config.filter

    def check(self, stored: StoredModel, models: Models | None) -> None:
        """`models` are None if they need the user's code."""
        settings, gate = self._filter, stored_gate(self._recall.config, stored)
        facts = models.facts if models else stored_state(self._recall.ledger, stored).get(FILTER, {})
        for key, wanted in ((STABILITY, settings.bootstrap), (CHOICE, settings.selects)):
            equal(f"details.{key}", json.loads(stored.details).get(key), facts[key] if wanted else None)
        if settings.bootstrap:
            equal(f"details.{STABILITY}", list(gate.stability), list(gate.existing))
            self._on_trust["models whose edges' stability was not measured again"] += 1
        if settings.selects:
            trials, chosen_at = trials_of(facts), choice_time(settings, stored.trained_until)
            equal(f"details.{CHOICE}", gate.choice, chosen(settings, chosen_at, trials))
            if models:
                self._check_trials(stored, models, trials, chosen_at)

    def _check_trials(
        self, stored: StoredModel, models: Models, trials: list[MonthTrial], chosen_at: int
    ) -> None:
        try:
            walk = self._recall.plan.walk_forward(self._recall.table, self._memory)
        except NeedsCodeError as error:
            self._skipped.add(f"The trials on which edges were chosen were not recomputed. {error}")
            return
        for trial in (each for each in trials if each.start not in self._memory.trials):
            if not self._memory.models.keys() >= set(walk.fit_times(MONTH.period_of(trial.start))):
                self._memory.trials[trial.start] = trial
                self._on_trust["trials of months before the run, on which edges were chosen"] += 1
        expected = walk.trials_before(chosen_at)
        equal(TRIALS, [each._asdict() for each in trials], [each._asdict() for each in expected])
        walk.remember(models, stored.trained_until)
        walk.forget_settled(stored.trained_until)
