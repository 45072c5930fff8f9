"""XGBoost's trees as plain arrays, which score inputs and are stored without XGBoost."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from whybt.arrays import Bools, Floats, Ints
from whybt.errors import InputError

if TYPE_CHECKING:
    from xgboost import Booster

CLASSES = ("Downtrend", "Stationary", "Uptrend")

_LARGEST = np.finfo(np.float32).max
_MOST_BYTES = 2**28
_CELLS_AT_ONCE = 500_000
# Each array's name in XGBoost's model, and its type in ours.
_ARRAYS = {
    "left": ("left_children", "<i2"),
    "feature": ("split_indices", "<u2"),
    "missing_left": ("default_left", "?"),
    "value": ("split_conditions", "<f4"),
    "cover": ("sum_hessian", "<f4"),
}
# In UBJSON an array is its key, `[$`, its type, `#L`, its size in 8 bytes, and the numbers. Reading just those is
# three times as fast as parsing the model as JSON.
_HEAD = 11
_UBJSON_TYPES = {b"U": "u1", b"l": ">i4", b"L": ">i8", b"d": ">f4"}


def single(inputs: Floats) -> NDArray[np.float32]:
    """XGBoost compares in single precision, and refuses what overflows it."""
    return np.clip(inputs, -_LARGEST, _LARGEST).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, end to end. The trees take turns among the classes.

    `sizes` counts each tree's nodes. `left` is a node's left child within its tree, or -1 in a leaf, and the
    right child comes next. `value` is a leaf's weight, or the threshold below which an input goes left.
    `cover` is the weight of the training rows that reached a node.
    """

    sizes: Ints
    left: NDArray[np.int16]
    feature: NDArray[np.uint16]
    missing_left: Bools
    value: NDArray[np.float32]
    cover: NDArray[np.float32]

    @classmethod
    def of(cls, booster: Booster) -> Forest:
        model = bytes(booster.save_raw("ubj"))
        parts = {name: model.split(f"{key}[$".encode())[1:] for name, (key, _) in _ARRAYS.items()}
        sizes = [int.from_bytes(part[3:_HEAD]) for part in parts["left"]]
        arrays: dict[str, Any] = {
            name: _numbers(parts[name], sizes).astype(kind) for name, (_, kind) in _ARRAYS.items()
        }
        return cls(np.array(sizes), **arrays)

    def state(self) -> dict[str, Any]:
        """Each array as little-endian numbers, deflated and in base64: a quarter of the size of their digits."""
        packed = {name: b64encode(zlib.compress(getattr(self, name).tobytes())).decode() for name in _ARRAYS}
        return {"sizes": self.sizes.tolist(), **packed}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Forest:
        arrays: dict[str, Any] = {
            name: np.frombuffer(zlib.decompressobj().decompress(b64decode(state[name]), _MOST_BYTES), kind)
            for name, (_, kind) in _ARRAYS.items()
        }
        forest = cls(np.array(state["sizes"]), **arrays)
        if (forest.child[forest.splits] <= forest.splits).any():
            raise InputError("A stored tree leads back into itself, so the run is damaged.")
        return forest

    @cached_property
    def roots(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def splits(self) -> Ints:
        return np.flatnonzero(self.left >= 0)

    @cached_property
    def child(self) -> Ints:
        """Each node's left child among all nodes. A leaf has itself."""
        return np.where(self.left < 0, np.arange(len(self.left)), self.left + self.roots.repeat(self.sizes))

    def goes_right(self, nodes: Ints, values: NDArray[np.float32]) -> Bools:
        return (values >= self.value[nodes]) | (np.isnan(values) & ~self.missing_left[nodes])

    def margins(self, inputs: Floats) -> Floats:
        """A row for each input, and a column for each class."""
        parts = np.array_split(single(inputs), 1 + len(inputs) * len(self.roots) // _CELLS_AT_ONCE)
        return np.concatenate([self._margins(part) for part in parts])

    def _margins(self, inputs: NDArray[np.float32]) -> Floats:
        rows, nodes = np.arange(len(inputs))[:, None], np.tile(self.roots, (len(inputs), 1))
        while (inner := self.left[nodes] >= 0).any():
            nodes = self.child[nodes] + (inner & self.goes_right(nodes, inputs[rows, self.feature[nodes]]))
        weights = self.value[nodes].reshape(len(inputs), len(self.roots) // len(CLASSES), len(CLASSES))
        # A running sum adds in one order, however many inputs there are.
        return weights.cumsum(axis=1, dtype=float)[:, -1]


def _numbers(parts: list[bytes], sizes: list[int]) -> NDArray[Any]:
    kind = np.dtype(_UBJSON_TYPES[parts[0][:1]])
    width = kind.itemsize
    return np.frombuffer(
        b"".join([part[_HEAD : _HEAD + size * width] for part, size in zip(parts, sizes, strict=True)]), kind
    )
