"""The array types used throughout, a buffer that grows, and relative changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def appended(buffer: NDArray[Any], size: int, more: NDArray[Any]) -> NDArray[Any]:
    """`buffer`, whose first `size` rows are in use, with `more` after them. It grows in large steps."""
    total = size + len(more)
    if total > len(buffer):
        spare = np.empty((total // 4 + len(more), *buffer.shape[1:]), buffer.dtype)
        buffer = np.concatenate([buffer[:size], spare])
    buffer[size:total] = more
    return buffer


def change(now: Any, before: Any) -> Floats:
    """As a fraction of the size of `before`. From 0 it is missing."""
    with np.errstate(over="ignore"):
        moved = (now - before) / np.where(before == 0, np.nan, np.abs(before))
    return np.asarray(np.where(np.isinf(moved), np.nan, moved))
