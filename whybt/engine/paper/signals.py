"""Signals a candle at a time, equal to a replay's."""

from collections.abc import Callable
from typing import NamedTuple

from whybt.engine.config import Config
from whybt.engine.journal import model_record, restore
from whybt.engine.replay import walk_forward
from whybt.ledger.records import Candle, Record, StoredModel
from whybt.market.candles import Candles, GrowingCandles
from whybt.market.spans import Span
from whybt.signals.features import FeatureStream
from whybt.signals.provider import Model
from whybt.strategies.strategy import Signal


class _Current(NamedTuple):
    stored: StoredModel
    model: Model
    filter_open: bool


class LiveSignals:
    def __init__(
        self,
        config: Config,
        symbol: str,
        history: Candles,
        stored: StoredModel | None,
        record: Callable[[Record], None],
    ) -> None:
        self._config, self._symbol, self._record = config, symbol, record
        self._current = self._ready(stored) if stored else None
        self._series = GrowingCandles(history)
        self._stream = FeatureStream(config.model.build().features, history)

    @property
    def candles(self) -> Candles:
        return self._series.candles

    def store(self, candle: Candles) -> None:
        self._series.extend(candle)
        self._record(Candle(self._symbol, *next(candle.rows())))

    def signal_on(self, candle: Candles) -> Signal:
        """Store the next closed candle and score it, with a new model if one is due."""
        self.store(candle)
        config, current, decided_at = self._config, self._current, candle.last_close_time
        if not current or decided_at >= current.stored.decides_until:
            period = Span.parse(config.walk_forward.refit).period_of(decided_at)
            fit = walk_forward(config, self.candles).fit(period)
            stored = model_record(self._symbol, current.stored.id + 1 if current else 1, fit)
            self._record(stored)
            current = self._current = self._ready(stored)
        score = float(current.model.score(self._stream.update(candle))[0])
        return Signal(current.stored.id, score, current.filter_open)

    def _ready(self, stored: StoredModel) -> _Current:
        model = restore(stored)
        return _Current(stored, model, self._config.filter.is_open(model.edges()))
