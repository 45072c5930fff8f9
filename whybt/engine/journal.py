"""What replays and paper runs write alike: the opening records, models, and each trade's explanations."""

import json
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from math import isclose, isnan
from typing import Any

import numpy as np

from whybt.engine.config import Config, as_stored, with_series
from whybt.engine.history import History
from whybt.engine.plan import Plan
from whybt.explainers.hooks import Case, Hooks
from whybt.explainers.moment import Explainer
from whybt.jsontext import compact_json
from whybt.ledger.reader import Ledger
from whybt.ledger.records import (
    Candle,
    Decision,
    Explanation,
    Fill,
    Header,
    Joined,
    Market,
    Mode,
    ModelState,
    Order,
    Record,
    StoredModel,
    Tally,
)
from whybt.market.candles import Candles
from whybt.market.clock import now
from whybt.market.times import Period, readable
from whybt.plugins import NeedsCodeError
from whybt.signals.features import FeatureSet
from whybt.signals.gate import TRIALS, Gate
from whybt.signals.panel import FILTER, Models
from whybt.signals.stored import State
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit

_LIBRARIES = ("whybt", "backtrader", "ccxt", "numpy", "ta-lib", "optuna", "sqlalchemy")


def header_record(mode: Mode) -> Header:
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return Header(mode, now(), compact_json(versions))


def market_record(plan: Plan, history: History, start: int, end: int | None) -> Market:
    """The settings are stored as resolved."""
    config, timeframe = plan.config, history.candles.timeframe
    resolved = with_series(config, history.symbol, timeframe, history.start)
    documents = (
        history.notes,
        config.account.rules(history.rules).as_texts(),
        as_stored(resolved).model_dump(),
        [each._asdict() for each in plan.panel.features.described.values()],
        history.candles.outside.names if history.candles.outside else (),
    )
    return Market(
        history.symbol,
        timeframe,
        start,
        end,
        history.source,
        history.synthetic,
        *map(compact_json, documents),
    )


def candle_records(symbol: str, candles: Candles, before: Candles | None = None) -> Iterator[Candle | Joined]:
    """Outside values are stored where they change, also from those of the candles `before`."""
    if outside := candles.outside:
        for row in outside.changes(before.outside if before else None).tolist():
            values = [None if isnan(value) else value for value in outside.values[row].tolist()]
            yield Joined(symbol, int(candles.time[row]), compact_json(values))
    for fields in candles.rows():
        yield Candle(symbol, *fields)


def model_records(plan: Plan, symbol: str, model_id: int, fit: Fit) -> tuple[ModelState, StoredModel]:
    """A state is stored once, however many models have it."""
    models, details = fit.models, model_details(plan.config, fit.models)
    state = compact_json(models.state())
    digest = state_hash(state)
    spans = fit.period.start, fit.period.end, fit.window.start, fit.window.end
    stored = StoredModel(
        symbol, model_id, digest, *spans, fit.rows, compact_json(details), compact_json(models.edges)
    )
    return ModelState(symbol, digest, state), stored


def model_details(config: Config, models: Models) -> dict[str, Any]:
    signal = models.signal
    return {
        **signal.model.details(),
        "provider": config.model.provider,
        "unit": signal.unit,
        "horizon": signal.horizon,
        "thresholds": config.rule.thresholds(signal.unit)._asdict(),
        **({"graph": models.graph.model.details()} if models.graph else {}),
        # The trials are too many to show with each trade.
        **{key: value for key, value in models.facts.items() if key != TRIALS},
    }


def stored_gate(config: Config, stored: StoredModel) -> Gate:
    return Gate(config.filter, json.loads(stored.edges), json.loads(stored.details))


def state_hash(state: str) -> str:
    return sha256(state.encode()).hexdigest()


def tally(market: Market, candles: Candles) -> Tally:
    digest = sha256(compact_json(market).encode())
    for array in candles.arrays:
        # Adding zero makes -0.0 the 0.0 that a database gives back, and all missing values are written alike.
        digest.update((np.where(np.isnan(array), np.inf, array) + 0.0).astype("<f8").tobytes())
    return Tally(market.symbol, len(candles), digest.hexdigest())


def stored_state(ledger: Ledger, stored: StoredModel) -> State:
    state: State = json.loads(ledger.read(ModelState, hash=stored.hash)[0].state)
    return state


def restore_own(state: State, stored: StoredModel, plan: Plan, table: FeatureTable) -> Models:
    """With the user's code at hand. A model that stored no numbers is fitted again."""
    try:
        return Models.from_state(state, plan.panel)
    except NeedsCodeError:
        fit = plan.walk_forward(table).fit_models(stored.trained_until)
        return replace(fit.models, facts=state.get(FILTER, {}))


def check_same(models: Models, table: FeatureTable, decision: Decision) -> None:
    """A user's code may have changed since it made a decision."""
    row = table.candles.closed_by(decision.decided_at)
    [score] = models.signal.score(table.inputs(models.signal.layout, slice(row - 1, row)))
    if not isclose(score, decision.score or 0.0, rel_tol=1e-4, abs_tol=1e-9):
        raise NeedsCodeError(
            f"The model or its features are not those that made the run: they score {score:.6g} at "
            f"{readable(decision.decided_at)}, where the run has {decision.score:.6g}."
        )


def traded_decisions(records: Sequence[Record]) -> list[Decision]:
    """Those that had a model and led to a fill. Each is owed its explanations."""
    filled = {each.order_id for each in records if isinstance(each, Fill)}
    times = {each.decided_at for each in records if isinstance(each, Order) and each.id in filled}
    return [
        each for each in records if isinstance(each, Decision) and each.model_id and each.decided_at in times
    ]


def trained_on(stored: StoredModel) -> Period:
    return Period(stored.trained_from, stored.trained_until)


class Explanations:
    """Explains decisions, as records."""

    def __init__(
        self, config: Config, features: FeatureSet, own: Mapping[str, Explainer] | None = None
    ) -> None:
        limits: Iterable[object] = (
            *config.guards.model_dump().values(),
            *config.stops.model_dump(exclude={"wait_for_new_signal"}).values(),
            config.sizing.max_volatility,
        )
        explainers = config.explain.explainers(own, guarded=any(limits))
        self.hooks = Hooks(explainers, features, config.filter, config.rule)

    def of(
        self, decisions: Sequence[Decision], table: FeatureTable, models: Models, window: Period
    ) -> list[list[Explanation]]:
        """For each decision of `models`, which were trained on `window`."""
        cases = [Case(each.decided_at, each.reason, each.level) for each in decisions]
        return [
            [Explanation(decision.symbol, decision.decided_at, *outcome) for outcome in outcomes]
            for decision, outcomes in zip(
                decisions, self.hooks.explain(table, models, window, cases), strict=True
            )
        ]
