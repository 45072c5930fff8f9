"""What replays and paper runs write alike: the opening records, models, and each trade's explanations."""

import json
import platform
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from whybt.engine.config import Config, load_config, with_series
from whybt.engine.history import History
from whybt.explainers.hooks import Hooks
from whybt.explainers.moment import Explainer
from whybt.jsontext import compact_json
from whybt.ledger.reader import Ledger
from whybt.ledger.records import Decision, Explanation, Fill, Header, Market, Mode, Record, StoredModel
from whybt.market.candles import Candles
from whybt.market.clock import now
from whybt.signals.linear import LinearModel
from whybt.signals.walk_forward import Fit

_LIBRARIES = ("whybt", "backtrader", "ccxt", "numpy", "ta-lib", "optuna", "sqlalchemy")


def opening_records(
    mode: Mode, config: Config, history: History, start: int, end: int | None
) -> list[Record]:
    """The settings are stored as resolved. Of the data's path only the name is kept, since runs are shared."""
    resolved = with_series(config, history.symbol, history.candles.timeframe, history.start)
    file_name = config.data.file and Path(config.data.file).name
    settings = compact_json(load_config(resolved, {"data.file": file_name}).model_dump())
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    rules = compact_json(config.account.rules(history.rules).as_texts())
    source = history.source, history.synthetic, compact_json(history.notes)
    return [
        Header(mode, now(), settings, compact_json(versions)),
        Market(history.symbol, history.candles.timeframe, start, end, *source, rules),
    ]


def stored_config(ledger: Ledger) -> Config:
    return Config.model_validate(json.loads(ledger.header.settings))


def model_record(symbol: str, model_id: int, fit: Fit) -> StoredModel:
    state = compact_json(fit.model.state())
    spans = fit.period.start, fit.period.end, fit.window.start, fit.window.end
    digest = sha256(state.encode()).hexdigest()
    return StoredModel(symbol, model_id, digest, *spans, fit.rows, fit.alpha, fit.validation_return, state)


def restore(stored: StoredModel) -> LinearModel:
    return LinearModel.from_state(json.loads(stored.state))


class Explanations:
    """Follows the records, and knows which trades still lack their explanations, also after a restart."""

    def __init__(self, config: Config, own: Mapping[str, Explainer] | None = None) -> None:
        explainers = config.explain.explainers(own, guarded=any(config.guards.model_dump().values()))
        self._hooks = Hooks(explainers, config.model.build().features, config.filter)
        self._model: LinearModel
        self._owed: dict[int, tuple[Decision, LinearModel]] = {}

    def apply(self, record: Record) -> None:
        if isinstance(record, Decision):
            # No decision acts while an order is open, so the next fill is this one's.
            if record.action != "hold":
                self._acted = record, self._model
        elif isinstance(record, StoredModel):
            self._model = restore(record)
        elif isinstance(record, Fill):
            self._owed[self._acted[0].decided_at] = self._acted
        elif isinstance(record, Explanation):
            self._owed.pop(record.decided_at, None)

    def owed(self, candles: Candles) -> list[Explanation]:
        return [each for trade in self._owed.values() for each in self.of(*trade, candles)]

    def of(self, decision: Decision, model: LinearModel, candles: Candles) -> list[Explanation]:
        known = candles.known_at(decision.decided_at)
        outcomes = self._hooks.explain(known, model, decision.reason, decision.level)
        return [Explanation(decision.symbol, decision.decided_at, *outcome) for outcome in outcomes]
