"""Answers about one decision: why it was made, and what would have changed it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.ledger.entries import Entry
from whybt.paths import user_path
from whybt.reports import whatif
from whybt.reports.story import tell
from whybt.signals.catalogue import Feature
from whybt.signals.catalogue.feature import SUMS

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class Explained:
    """One decision's explanation. Print it for the story; `entry` has every figure."""

    entry: Entry
    features: Mapping[str, Feature]

    def __repr__(self) -> str:
        return tell(self.entry, self.features)

    def shap(self) -> pd.DataFrame:
        """Each feature's SHAP value, its input, its typical input, and what it can be summed by."""
        import pandas as pd

        stored = self.entry["shap"] or {}
        columns = {"shap": "values", "input": "inputs", "typical": "typical"}
        found = pd.DataFrame({column: stored.get(key, {}) for column, key in columns.items()})
        return found.assign(**{by: [getattr(self.features[name], by) for name in found.index] for by in SUMS})

    def edges(self) -> pd.DataFrame:
        import pandas as pd

        stability = ["stability"] * ("edge_stability" in (self.entry["model"] or {}))
        return pd.DataFrame(self.entry["edges"], columns=["source", "weight", "needed_by_filter", *stability])


@dataclass(frozen=True, repr=False)
class WhatIf:
    """Print it for the answer. `entry["counterfactual"]` has every figure, in the form that trades store."""

    entry: dict[str, Any]

    def __repr__(self) -> str:
        return whatif.answer_text(self.entry)

    def changes(self) -> pd.DataFrame:
        """Each value that differs from the actual candles, the largest first."""
        import pandas as pd

        rows = whatif.changes(self.entry["counterfactual"])
        return pd.DataFrame(rows, columns=["candle", "series", "actual", "changed", "change"])

    def figure(self) -> Figure:
        """The actual and the changed closes, both forecasts and the band."""
        from whybt.reports.whatif_page import picture

        return picture(self.entry["counterfactual"])

    def write(self, out: str | os.PathLike[str]) -> Path:
        """Write the answer as one offline HTML page."""
        from whybt.reports.pages import write_page
        from whybt.reports.whatif_page import answer_sections

        return write_page(user_path(out), "What if", answer_sections(self.entry))


@dataclass(frozen=True, repr=False)
class Lags:
    """SHAP values by feature and lag. Print it for the largest. Lag 0 is the deciding candle."""

    entry: dict[str, Any]

    def __repr__(self) -> str:
        return whatif.lags_text(self.entry)

    def shap(self) -> pd.DataFrame:
        """A row for each lag, and a column for each feature."""
        import pandas as pd

        return pd.DataFrame(self.entry["values"]).rename_axis("lag")
