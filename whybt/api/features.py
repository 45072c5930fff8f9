"""The feature catalogue from Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

from whybt.signals.catalogue import EVERYTHING, checked_feature
from whybt.signals.features import FeatureSet

if TYPE_CHECKING:
    import pandas as pd


def catalogue(*names: str) -> pd.DataFrame:
    """Every shipped feature with its category, subcategory and description, or those of the named sets."""
    import pandas as pd

    described = FeatureSet(map(checked_feature, names or [EVERYTHING])).described
    columns = ["name", "category", "subcategory", "group", "description"]
    return pd.DataFrame(described.values())[columns].set_index("name")
