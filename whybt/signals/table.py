"""The features of a series of candles, cut into the inputs that a model reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whybt.arrays import Floats, appended
from whybt.market.candles import Candles, GrowingCandles
from whybt.market.times import Period
from whybt.signals.features import FeatureSet, FeatureStream

_BACKGROUND = 100


class Layout(NamedTuple):
    """The input of one decision: a row of `features`, or with a `lookback`, that many rows, oldest first."""

    features: tuple[str, ...]
    lookback: int | None = None

    def narrow(self, inputs: Floats, to: Layout) -> Floats:
        """The part of `inputs` that `to` reads. Leading axes are kept."""
        if self.lookback:
            inputs = inputs[..., -to.lookback :, :] if to.lookback else inputs[..., -1, :]
        if to.features == self.features:
            return inputs
        return inputs.take(np.array([self.features.index(name) for name in to.features], int), axis=-1)

    def latest(self, inputs: Floats) -> Floats:
        """The deciding candle's row."""
        return self.narrow(inputs, Layout(self.features))


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """`values` has a row for each candle. The first `warm_up` rows are incomplete."""

    features: FeatureSet
    candles: Candles
    values: Floats
    warm_up: int

    @classmethod
    def of(cls, features: FeatureSet, candles: Candles) -> FeatureTable:
        return cls(features, candles, *features.compute(candles))

    def known_at(self, time: int) -> FeatureTable:
        candles = self.candles.known_at(time)
        return replace(self, candles=candles, values=self.values[: len(candles)])

    def complete(self, layout: Layout, rows: slice) -> slice:
        """Those of `rows` whose whole input lies beyond the warm-up."""
        first = max(rows.start, self.warm_up + (layout.lookback or 1) - 1)
        return slice(first, max(first, rows.stop))

    def background(self, layout: Layout, window: Period) -> Floats:
        """Evenly spaced inputs of a training window, or the first there is if the window has none."""
        rows = self.complete(layout, self.candles.settled_in(window))
        inputs = self.inputs(layout, slice(rows.start, max(rows.stop, rows.start + 1)))
        return np.asarray(inputs[np.linspace(0, len(inputs) - 1, min(len(inputs), _BACKGROUND)).astype(int)])

    def inputs(self, layout: Layout, rows: slice) -> Floats:
        """The read-only input of the decision on each of `rows`."""
        length = layout.lookback or 1
        if rows.stop <= rows.start:
            return np.empty((0, *[length] * bool(layout.lookback), len(layout.features)))
        block = self.values[rows.start - length + 1 : rows.stop]
        block = Layout(self.features.names).narrow(block, Layout(layout.features))
        block.flags.writeable = False
        return sliding_window_view(block, length, axis=0).transpose(0, 2, 1) if layout.lookback else block


class GrowingTable:
    """A table that follows the market a candle at a time. It must start beyond the warm-up."""

    def __init__(self, start: FeatureTable) -> None:
        self.table, self._buffer = start, start.values
        self._series, self._stream = GrowingCandles(start.candles), FeatureStream(start.features)

    def extend(self, candle: Candles) -> None:
        table, size = self.table, len(self.table.candles)
        row = self._stream.peek(table.candles, candle, table.features.names)
        self._series.extend(candle)
        self._buffer = appended(self._buffer, size, row)
        self.table = FeatureTable(
            table.features, self._series.candles, self._buffer[: size + 1], table.warm_up
        )
