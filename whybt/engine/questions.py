"""A user's own what-if questions about one decision of a stored run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from whybt.engine.journal import Explanations, trained_on
from whybt.engine.recall import Recall
from whybt.errors import InputError, suggest
from whybt.explainers.counterfactuals.answers import Answer, Limits, into_band, of_changed, reversals
from whybt.explainers.counterfactuals.bands import Target
from whybt.explainers.counterfactuals.edits import edited
from whybt.explainers.counterfactuals.scene import Scene
from whybt.explainers.hooks import Case
from whybt.explainers.lags import explain_lags
from whybt.explainers.moment import Moment
from whybt.ledger.entries import model_entry
from whybt.ledger.records import Decision, StoredModel
from whybt.market.candles import FIELDS
from whybt.market.times import iso, readable
from whybt.signals.panel import Models
from whybt.signals.table import FeatureTable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Inquiry:
    """`trade_id` is that of the fill that the decision led to, if the user named it so."""

    recall: Recall
    decision: Decision
    trade_id: int | None = None

    def nearest(self, band: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The nearest history that reaches the band, or with none, that gives another signal.

        `band` has fields of `Target`, and `given` those of `Limits` that differ from the run's.
        """
        explain = self.recall.config.explain
        target = Target(**band)
        limits = _checked(Limits(explain.search_range, explain.distance)._replace(**given))
        moment = self._moment(self.recall.table)
        if not band:
            return self._document(reversals([moment], limits)[0])
        if moment.model.unit != "return":
            raise InputError(
                f"A target band needs a model that forecasts prices, and this one's score is a {moment.model.unit}. "
                "Leave the band out to reverse the signal, or give changed candles."
            )
        scene, limits = Scene([moment]), limits._replace(hold_close=target.holds_close)
        return self._document(
            into_band(
                scene, target.band(scene.actual, moment.model.horizon, scene.actual_outputs.shape[1]), limits
            )
        )

    def changed(
        self, edits: Sequence[str], source: str | os.PathLike[str] | pd.DataFrame | None
    ) -> dict[str, Any]:
        """What the same model makes of changed candles, with every feature computed again."""
        from whybt.market.files import read_candles

        replacements = None if source is None else read_candles(source).candles
        actual = self._moment(self.recall.table)
        candles, depth = edited(actual.candles, edits, replacements)
        other = self._moment(FeatureTable.of(self.recall.table.features, candles))
        scene = Scene([actual], depth)
        return self._document(of_changed(scene, Scene([other], depth).actual[0], other.input))

    def lags(self) -> dict[str, Any]:
        return self._heading | explain_lags(self._moment(self.recall.table))

    @cached_property
    def _stored(self) -> StoredModel:
        for stored in self.recall.ledger.read(StoredModel, id=self.decision.model_id or 0):
            return stored
        raise InputError(f"No model decided at {readable(self.decision.decided_at)}, so none can be asked.")

    def _moment(self, table: FeatureTable) -> Moment:
        decision, hooks = self.decision, Explanations(self.recall.config, table.features).hooks
        case = Case(decision.decided_at, decision.reason, decision.level)
        [moment] = hooks.moments(table, self._models, trained_on(self._stored), [case])
        if not moment.features:
            raise InputError("This run's model reads no candles, so nothing would change its signal.")
        return moment

    @cached_property
    def _models(self) -> Models:
        return self.recall.models(self._stored)

    @property
    def _heading(self) -> dict[str, Any]:
        decision = self.decision
        return {
            "id": self.trade_id,
            "symbol": decision.symbol,
            "synthetic": self.recall.ledger.market.synthetic,
            "decided_at": iso(decision.decided_at),
            **{name: getattr(decision, name) for name in ("action", "reason", "score")},
            "model": model_entry(self._stored),
        }

    def _document(self, answer: Answer) -> dict[str, Any]:
        return self._heading | {"counterfactual": answer}


def _checked(limits: Limits) -> Limits:
    given = limits.series.split(",") if isinstance(limits.series, str) else limits.series
    names = [name.strip().lower() for name in given] or [""]
    if unknown := [name for name in names if name not in FIELDS]:
        raise InputError(f"A candle has no {unknown[0]!r} to vary. {suggest(unknown[0], FIELDS)}")
    if not 0 < limits.reach < 1:
        raise InputError(f"reach is a fraction between 0 and 1, such as 0.2 for 20%, not {limits.reach:g}.")
    if limits.last is not None and limits.last < 1:
        raise InputError(f"last is a number of candles, 1 or more, not {limits.last}.")
    if limits.norm not in ("l1", "l2"):
        raise InputError(f"The distance is l1 or l2, not {limits.norm!r}.")
    return limits._replace(series=[name for name in FIELDS if name in names])
