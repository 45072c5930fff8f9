"""Answers that are computed on demand from a ledger's candles and models."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from whybt.engine.config import PluginSettings, stored_config
from whybt.engine.journal import Explanations, check_same, restore_own, stored_gate, stored_state, trained_on
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.explainers.edges import stability_of
from whybt.explainers.moment import Explainer
from whybt.ledger.entries import Entry, model_entry, trade_entries, untraded_entry
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Order, StoredModel
from whybt.ledger.schema import TABLES
from whybt.market.times import Period, readable
from whybt.plugins import TRUST_HINT, NeedsCodeError, trusting
from whybt.signals.catalogue import shipped
from whybt.signals.features import FeatureSet
from whybt.signals.fitted import filled
from whybt.signals.panel import FILTER, Models
from whybt.signals.provider import Provider
from whybt.signals.remembered import afresh
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit, Memory

TARGET = "target"


class Recall:
    """The features and models of one symbol of a stored run.

    Whatever needs the code that the run names raises `NeedsCodeError`, unless `trust_code` is set or the
    run's `provider` is given.
    """

    def __init__(self, ledger: Ledger, *, trust_code: bool = False, provider: Provider | None = None) -> None:
        self.ledger, self.config = ledger, stored_config(ledger.market)
        self._trusted, self._provider = trust_code or provider is not None, provider
        self._refitted = Memory()

    @cached_property
    def plan(self) -> Plan:
        config = (
            self.config if self._trusted else self.config.model_copy(update={"plugins": PluginSettings()})
        )
        with trusting(self._trusted):
            return Plan.of(config, self._provider)

    @property
    def own_explainers(self) -> Mapping[str, Explainer]:
        return self.plan.explainers if self._trusted and self.config.plugins.explainers else {}

    def refit(self, stored: StoredModel) -> Fit:
        with afresh():
            return self.plan.walk_forward(self.table, self._refitted).fit(stored.trained_until)

    @cached_property
    def table(self) -> FeatureTable:
        """Without trust, it has only the catalogue's features."""
        names = [name for name, each in self.ledger.features().items() if shipped(name) and not each.own]
        whole = len(names) == len(self.ledger.features())
        features = FeatureSet(names) if whole or not self._trusted else self.plan.panel.features
        return FeatureTable.of(features, self.ledger.candles())

    def models(self, stored: StoredModel) -> Models:
        """Models whose inputs are all in `table`."""
        state = stored_state(self.ledger, stored)
        read = {name for role in state.keys() - {FILTER} for name in state[role]["features"]}
        if own := read - set(self.table.features.names):
            raise NeedsCodeError(f"The feature {min(own)} is the user's own code. {TRUST_HINT}")
        try:
            return Models.from_state(state)
        except NeedsCodeError as error:
            if not self._trusted:
                raise NeedsCodeError(f"{error} {TRUST_HINT}") from None
        return restore_own(state, stored, self.plan, self.table)

    def entry_at(self, when: Period) -> Entry:
        """The decision at `when` with its explanations: the stored ones if it traded, or else fresh ones."""
        ledger, decision = self.ledger, self.decision_at(when)
        for order in ledger.read(Order, decided_at=decision.decided_at):
            for trade in trade_entries(ledger, order_id=order.id):
                return trade
        explanations: list[Explanation] = []
        try:
            for stored in ledger.read(StoredModel, id=decision.model_id or 0):
                explainer = Explanations(self.config, self.table.features, self.own_explainers)
                check_same(models := self.models(stored), self.table, decision)
                [explanations] = explainer.of([decision], self.table, models, trained_on(stored))
        except NeedsCodeError as error:
            return untraded_entry(ledger, decision, ()) | {"not_recomputed": str(error)}
        return untraded_entry(ledger, decision, explanations)

    def graph_at(self, when: Period) -> dict[str, Any]:
        """The whole causal graph of the model that decided at `when`."""
        found = self.ledger.read(StoredModel, id=self.decision_at(when).model_id or 0)
        market = self.ledger.market
        if not found or not json.loads(found[0].edges):
            raise InputError("No causal model decided then, so there is no causal graph.")
        edges = self.graph(found[0])
        return {
            "symbol": market.symbol,
            "synthetic": market.synthetic,
            "model": model_entry(found[0]),
            "edges": edges,
        }

    def graph(self, stored: StoredModel) -> list[dict[str, Any]]:
        gate, causal = stored_gate(self.config, stored), self.models(stored).causal
        rows = self.table.complete(
            causal.layout, self.table.candles.settled_in(trained_on(stored), causal.horizon)
        )
        among = causal.model.feature_edges(filled(self.table.inputs(causal.layout, rows), causal.fill))
        into = [
            {"source": source, "target": TARGET, "weight": weight} | stability_of(gate, source)
            for source, weight in gate.existing.items()
        ]
        return into + [
            {"source": source, "target": target, "weight": weight}
            for target, column in among.items()
            for source, weight in self.config.filter.existing(column).items()
        ]

    def decision_at(self, when: Period) -> Decision:
        """The first decision in a month or a day; for an instant, the last one made by then."""
        ledger, decided_at = self.ledger, TABLES[Decision].c.decided_at
        trading = ledger.trading()
        found = ledger.first(Decision, decided_at >= when.start, decided_at < when.end)
        if not found and when.start < trading.end + (
            0 if ledger.market.trades_until else ledger.market.timeframe
        ):
            found = ledger.first(Decision, decided_at <= when.start, newest=True)
        if not found:
            raise InputError(
                f"This run made no decision at {readable(when.start)}. "
                f"It covers {readable(trading.start)} up to {readable(trading.end)} UTC."
            )
        return found
