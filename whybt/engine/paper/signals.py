"""Signals a candle at a time, equal to a replay's."""

from collections.abc import Callable

from whybt.engine.config import Config
from whybt.engine.journal import model_record, restore
from whybt.engine.replay import walk_forward
from whybt.ledger.records import Candle, Record, StoredModel
from whybt.market.candles import Candles, GrowingCandles
from whybt.market.spans import Span
from whybt.signals.features import FeatureStream
from whybt.strategies.strategy import Signal


class LiveSignals:
    def __init__(
        self,
        config: Config,
        symbol: str,
        history: Candles,
        stored: StoredModel | None,
        record: Callable[[Record], None],
    ) -> None:
        self._config, self._symbol, self._stored, self._record = config, symbol, stored, record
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
        config, stored, decided_at = self._config, self._stored, candle.last_close_time
        if not stored or decided_at >= stored.decides_until:
            fit = walk_forward(config, self.candles).fit(
                Span.parse(config.walk_forward.refit).period_of(decided_at)
            )
            stored = self._stored = model_record(self._symbol, stored.id + 1 if stored else 1, fit)
            self._record(stored)
        model = restore(stored)
        score = float(model.score(self._stream.update(candle))[0])
        return Signal(stored.id, score, config.filter.is_open(model.edges()))
