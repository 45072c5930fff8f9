"""Rankings by importance, and how those of several runs agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from whybt.arrays import Floats, Ints
from whybt.research.importance.overlap import DEPTH, PERSISTENCE, rank_biased_overlap
from whybt.research.importance.values import SCORE

if TYPE_CHECKING:
    from whybt.research.importance.study import ShapStudy


def largest(sizes: Floats, most: int = DEPTH) -> Ints:
    """Features of no importance have no order among themselves, so they are left out."""
    return np.argsort(-sizes, kind="stable")[: min(max(most, 0), np.count_nonzero(sizes))]


def leaders(sizes: pd.Series[float], most: int = DEPTH) -> list[str]:
    return list(sizes.index[largest(np.asarray(sizes, float), most)])


def overlap_between(
    studies: Sequence[ShapStudy], output: str = SCORE, by: str = "feature", persistence: float = PERSISTENCE
) -> pd.DataFrame:
    """The rank-biased overlap of each two runs' rankings, such as those of several coins."""
    rankings, names = [study.ranking(output, by) for study in studies], [study.name for study in studies]
    # Runs of one coin are told apart by their place.
    names = [
        name if names.count(name) == 1 else f"{name} {place}" for place, name in enumerate(names, start=1)
    ]
    overlaps = [
        [rank_biased_overlap(first, second, persistence) for second in rankings] for first in rankings
    ]
    return pd.DataFrame(overlaps, index=pd.Index(names, name="run"), columns=names)
