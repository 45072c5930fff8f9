"""Replays history through backtrader."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from whybt.brokers.feed import CandleFeed
from whybt.brokers.simulated import SimulatedBroker
from whybt.brokers.wallet import Wallet
from whybt.engine.history import History, Progress, no_progress, trading_period
from whybt.engine.plan import Plan, policy_of, signals_of
from whybt.engine.storing import Played, store_replay
from whybt.errors import InputError
from whybt.ledger.location import Store
from whybt.ledger.records import Record
from whybt.market.candles import Candles
from whybt.market.times import Period, timeframe_name
from whybt.signals.fitted import Fitted
from whybt.signals.table import FeatureTable
from whybt.signals.walk_forward import Fit, WalkForward
from whybt.strategies.cerebro import ReplayCerebro
from whybt.strategies.policy import Policy, Signal
from whybt.strategies.strategy import Seat, SignalStrategy

_PROGRESS_STEP = 1024


def replay(
    parts: Sequence[tuple[Plan, History]],
    store: Store,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Fit, trade and explain each symbol. Nothing is written before every model is fitted."""
    walks, trading = prepared(parts)
    played = []
    for (plan, history), walk in zip(parts, walks, strict=True):
        report = partial(_named, progress, history.symbol)
        fits, signals = fit_all(plan, walk, trading, report)
        table, records = walk.table.known_at(trading.end), list[Record]()
        candles, wallet = table.candles, Wallet(history.symbol, plan.config.account, history.rules)
        policy = policy_of(plan.config, plan.thresholds)
        signal_at = partial(_taken, signals, len(signals), report)
        trade(candles[candles.decided_in(trading).start :], wallet, policy, signal_at, records.append)
        played.append(Played(plan, history, trading, table, fits, records))
    store_replay("replay", played, store, overwrite=overwrite, progress=progress)


def prepared(parts: Sequence[tuple[Plan, History]]) -> tuple[list[WalkForward], Period]:
    """Each symbol's walk-forward, and the decision times that all of them can trade."""
    if len(timeframes := {history.candles.timeframe for _, history in parts}) > 1:
        names = " and ".join(map(timeframe_name, sorted(timeframes)))
        raise InputError(
            f"The symbols of a run need one timeframe, and these have {names}. Set data.timeframe."
        )
    walks = [plan.walk_forward(plan.table(history.candles)) for plan, history in parts]
    periods = []
    for (plan, history), walk in zip(parts, walks, strict=True):
        try:
            periods.append(
                trading_period(walk.candles, plan.config.data, walk.earliest_start(), walk.trained_until)
            )
        except InputError as error:
            raise InputError(f"{history.symbol}: {error}") if len(parts) > 1 else error from None
    trading = Period(max(each.start for each in periods), min(each.end for each in periods))
    if not all(walk.candles[walk.candles.settled_in(trading)] for walk in walks):
        raise InputError("The symbols have no span in common in which each has enough history to trade.")
    return walks, trading


def fit_all(
    plan: Plan, walk: WalkForward, trading: Period, progress: Progress = no_progress
) -> tuple[list[Fit], dict[int, Signal]]:
    """The models that decide in `trading`, numbered from 1, and their signal at each decision time."""
    times, fits, signals = walk.fit_times(trading), list[Fit](), dict[int, Signal]()
    for fit in walk.fit_each(times, partial(progress, "Training")):
        fits.append(fit)
        rows = walk.candles.decided_in(fit.period.overlap(trading))
        found = signals_of(plan.config, walk.table, rows, len(fits), fit.models)
        if len(found) > 1:
            _refuse_peeking(walk.table, rows, fit.models.signal, found)
        signals.update(zip(walk.candles.close_time[rows].tolist(), found, strict=True))
        progress("Fitting", len(fits), len(times))
    return fits, signals


def trade(
    candles: Candles,
    wallet: Wallet,
    policy: Policy,
    signal_at: Callable[[int], Signal | None],
    record: Callable[[Record], None],
) -> float:
    """Run the strategy on given signals through backtrader. Returns the account's last value."""

    def with_stops(entry: Record) -> None:
        policy.stops.apply(entry)
        record(entry)

    cerebro, keep = ReplayCerebro(), with_stops if policy.stops.in_use else record
    feed = cerebro.adddata(CandleFeed(candles, wallet.symbol))
    cerebro.setbroker(SimulatedBroker(feed, wallet, keep))
    cerebro.addstrategy(SignalStrategy, [Seat(feed, cerebro.broker, policy, signal_at, keep)])
    cerebro.run()
    return float(cerebro.broker.getvalue())


def _refuse_peeking(table: FeatureTable, rows: slice, model: Fitted, found: list[Signal]) -> None:
    """A replay scores a whole period at once, which would show a model that compares its inputs the future."""
    scores = np.array([each.score for each in found])
    for row in np.unique(np.linspace(0, len(found) - 1, 3).astype(int)).tolist():
        alone = model.score(table.inputs(model.layout, slice(rows.start + row, rows.start + row + 1)))[0]
        if abs(alone - scores[row]) > 1e-4 * np.abs(scores).max():
            raise InputError(
                f"{type(model.model).__name__}.score gives {alone:.6g} for an input alone, and {scores[row]:.6g} "
                "among others. That would look ahead. Score each input by itself, and without randomness."
            )


def _taken(signals: dict[int, Signal], total: int, progress: Progress, time: int) -> Signal | None:
    signal = signals.pop(time, None)
    if len(signals) % _PROGRESS_STEP == 0:
        progress("Trading", total - len(signals), total)
    return signal


def _named(progress: Progress, symbol: str, stage: str, done: int, total: int) -> None:
    progress(f"{stage} {symbol}", done, total)
