"""The study of a stored run, whatever its provider."""

import numpy as np

from whybt.engine.history import Progress, no_progress
from whybt.engine.journal import trained_on
from whybt.engine.recall import Recall
from whybt.ledger.records import Decision, StoredModel
from whybt.ledger.schema import TABLES
from whybt.research.importance.study import ShapStudy
from whybt.research.importance.values import ShapValues, Tenure


def study_of(recall: Recall, progress: Progress = no_progress) -> ShapStudy:
    ledger, tenures = recall.ledger, []
    # Read first, since a running bot adds a candle and a model before their decision.
    times, ids = ledger.columns(
        Decision, "decided_at", "model_id", where=[TABLES[Decision].c.model_id.is_not(None)]
    )
    stored, table = {model.id: model for model in ledger.read(StoredModel)}, recall.table
    # An operator's sale between two closes is no decision of a model.
    on_a_close = np.isin(times, table.candles.close_time)
    rows = table.candles.close_time.searchsorted(times[on_a_close])
    (used, firsts) = np.unique(ids[on_a_close], True)
    for model, own in zip(map(stored.__getitem__, used.tolist()), np.split(rows, firsts[1:]), strict=False):
        tenures.append(Tenure(recall.models(model).signal, trained_on(model), own))
        progress("Restoring models", len(tenures), len(used))
    return ShapStudy(ledger.market.symbol, ShapValues(table, tenures, progress), synthetic=ledger.synthetic)
