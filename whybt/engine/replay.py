"""Replays history through backtrader and writes the ledger."""

import platform
from collections.abc import Callable, Mapping
from hashlib import sha256
from importlib.metadata import version
from itertools import repeat
from pathlib import Path

import backtrader as bt

from whybt.brokers.feed import CandleFeed
from whybt.brokers.simulated import SimulatedBroker
from whybt.engine.config import Config, load_config
from whybt.engine.history import History, trading_period
from whybt.explainers.hooks import Hooks
from whybt.explainers.moment import Explainer
from whybt.jsontext import compact_json
from whybt.ledger.records import Candle, Decision, Explanation, Header, Market, Record, StoredModel
from whybt.ledger.writer import new_ledger, now
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings
from whybt.market.times import Period, iso, timeframe_name
from whybt.signals.provider import Provider
from whybt.signals.walk_forward import Fit, WalkForward
from whybt.strategies.strategy import Signal, SignalStrategy
from whybt.strategies.trials import run_trials

# Takes a stage's name, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]

_LIBRARIES = ("whybt", "backtrader", "numpy", "ta-lib", "optuna", "sqlalchemy")
_CHUNK = 1024


def replay(
    config: Config,
    history: History,
    path: Path,
    *,
    overwrite: bool = False,
    explainers: Mapping[str, Explainer] | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> None:
    """Fit, trade and explain. The ledger at `path` is created only once every model is fitted."""
    provider, symbol = config.model.build(), history.symbol
    hooks = Hooks(config.explain.explainers(explainers), provider.features, config.filter)
    walk = walk_forward(config, history.candles, provider)
    trading = trading_period(history.candles, config.data, walk.earliest_start())
    candles = history.candles[: history.candles.closed_by(trading.end)]

    periods, fits = walk.periods(trading), {}
    for model_id, period in enumerate(periods, start=1):
        fits[model_id] = walk.fit(period)
        progress("Fitting", model_id, len(periods))
    signals = _signals(config, walk, fits, trading)
    traded_candles = candles[candles.decided_in(trading).start :]

    with new_ledger(path, overwrite=overwrite) as ledger:
        ledger.append(_header(config, history))
        ledger.append(
            Market(
                symbol,
                candles.timeframe,
                trading.start,
                trading.end,
                history.source,
                history.synthetic,
                compact_json(history.notes),
            )
        )
        _store_candles(symbol, candles, ledger.append, progress)
        for model_id, fit in fits.items():
            ledger.append(_stored_model(symbol, model_id, fit))

        total = len(signals)

        def signal_at(time: int) -> Signal | None:
            signal = signals.pop(time, None)
            if len(signals) % 128 == 0:
                progress("Trading and explaining", total - len(signals), total)
            return signal

        def explain(decision: Decision) -> None:
            known = candles[: candles.closed_by(decision.decided_at)]
            for outcome in hooks.explain(known, fits[decision.model_id].model, decision.reason):
                ledger.append(Explanation(symbol, decision.decided_at, *outcome))

        trade(traded_candles, symbol, config.account, signal_at, ledger.append, explain)


def walk_forward(config: Config, candles: Candles, provider: Provider) -> WalkForward:
    """The configured walk-forward, choosing alpha by trial return."""
    return WalkForward(
        candles,
        provider,
        config.walk_forward,
        config.search,
        lambda candles, rows, scores: run_trials(candles, rows, scores, config.account).returns,
    )


def trade(
    candles: Candles,
    symbol: str,
    account: AccountSettings,
    signal_at: Callable[[int], Signal | None],
    record: Callable[[Record], None],
    traded: Callable[[Decision], None] = lambda decision: None,
) -> float:
    """Run the strategy on given signals through backtrader. Returns the account's last value."""
    cerebro = bt.Cerebro(stdstats=False)
    feed = CandleFeed(candles, symbol)
    cerebro.adddata(feed)
    cerebro.setbroker(SimulatedBroker(feed, account, record))
    cerebro.addstrategy(SignalStrategy, signal_at=signal_at, record=record, traded=traded)
    cerebro.run()
    return float(cerebro.broker.getvalue())


def _signals(config: Config, walk: WalkForward, fits: dict[int, Fit], trading: Period) -> dict[int, Signal]:
    signals: dict[int, Signal] = {}
    for model_id, fit in fits.items():
        rows = walk.candles.decided_in(fit.period.overlap(trading))
        filter_open = config.filter.is_open(fit.model.edges())
        scores = fit.model.score(walk.table[rows]).tolist()
        times = walk.candles.close_time[rows].tolist()
        signals.update(zip(times, map(Signal, repeat(model_id), scores, repeat(filter_open)), strict=True))
    return signals


def _header(config: Config, history: History) -> Header:
    """The settings as they were resolved. Of the data's path only the name is kept, since runs are shared."""
    resolved = {
        "data.file": config.data.file and Path(config.data.file).name,
        "data.symbol": history.symbol,
        "data.timeframe": timeframe_name(history.candles.timeframe),
        "data.history_start": iso(history.candles.time[0]),
    }
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return Header(
        "replay", now(), compact_json(load_config(config, resolved).model_dump()), compact_json(versions)
    )


def _store_candles(
    symbol: str, candles: Candles, record: Callable[[Record], None], progress: Progress
) -> None:
    for first in range(0, len(candles), _CHUNK):
        chunk = candles[first : first + _CHUNK]
        for values in zip(
            *(column.tolist() for column in (chunk.time, *chunk.columns.values())), strict=True
        ):
            record(Candle(symbol, *values))
        progress("Storing candles", first + len(chunk), len(candles))


def _stored_model(symbol: str, model_id: int, fit: Fit) -> StoredModel:
    state = compact_json(fit.model.state())
    period, window = fit.period, fit.window
    return StoredModel(
        symbol,
        model_id,
        sha256(state.encode()).hexdigest(),
        period.start,
        period.end,
        window.start,
        window.end,
        fit.rows,
        fit.alpha,
        fit.validation_return,
        state,
    )
