"""Replays history through backtrader and writes the ledger."""

from collections.abc import Callable, Mapping
from itertools import repeat

import backtrader as bt

from whybt.brokers.feed import CandleFeed
from whybt.brokers.simulated import SimulatedBroker
from whybt.brokers.wallet import Wallet
from whybt.engine.config import Config
from whybt.engine.history import History, Progress, no_progress, trading_period
from whybt.engine.journal import Explanations, model_record, opening_records
from whybt.explainers.moment import Explainer
from whybt.ledger.location import Store
from whybt.ledger.records import Candle, Fill, Record
from whybt.ledger.writer import replay_ledger
from whybt.market.candles import Candles
from whybt.market.times import Period
from whybt.signals.walk_forward import Fit, WalkForward
from whybt.strategies.guards import Guards, GuardSettings
from whybt.strategies.strategy import Signal, SignalStrategy
from whybt.strategies.trials import run_trials

_PROGRESS_STEP = 256


def replay(
    config: Config,
    history: History,
    store: Store,
    *,
    overwrite: bool = False,
    explainers: Mapping[str, Explainer] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Fit, trade and explain. Nothing is written before every model is fitted."""
    symbol, explanations = history.symbol, Explanations(config, explainers)
    walk = walk_forward(config, history.candles)
    trading = trading_period(history.candles, config.data, walk.earliest_start())
    candles = history.candles.known_at(trading.end)

    periods, fits = walk.periods(trading), {}
    for model_id, period in enumerate(periods, start=1):
        fits[model_id] = walk.fit(period)
        progress("Fitting", model_id, len(periods))
    signals = _signals(config, walk, fits, trading)
    total = len(signals)

    with replay_ledger(store, overwrite=overwrite) as ledger:

        def record(entry: Record) -> None:
            ledger.append(entry)
            explanations.apply(entry)
            if isinstance(entry, Fill):
                for explanation in explanations.owed(candles):
                    record(explanation)

        def signal_at(time: int) -> Signal | None:
            signal = signals.pop(time, None)
            if signal and signal.model_id in fits:
                record(model_record(symbol, signal.model_id, fits.pop(signal.model_id)))
            if len(signals) % _PROGRESS_STEP == 0:
                progress("Trading and explaining", total - len(signals), total)
            return signal

        for opening in opening_records("replay", config, history, trading.start, trading.end):
            record(opening)
        for done, row in enumerate(candles.rows(), start=1):
            ledger.append(Candle(symbol, *row))
            if (len(candles) - done) % _PROGRESS_STEP == 0:
                progress("Storing candles", done, len(candles))
        wallet = Wallet(symbol, config.account, history.rules)
        trade(candles[candles.decided_in(trading).start :], wallet, config.guards, signal_at, record)


def walk_forward(config: Config, candles: Candles) -> WalkForward:
    """The configured walk-forward, choosing alpha by trial return."""
    return WalkForward(
        candles,
        config.model.build(),
        config.walk_forward,
        config.search,
        lambda candles, rows, scores: run_trials(candles, rows, scores, config.account).returns,
    )


def trade(
    candles: Candles,
    wallet: Wallet,
    guards: GuardSettings,
    signal_at: Callable[[int], Signal | None],
    record: Callable[[Record], None],
) -> float:
    """Run the strategy on given signals through backtrader. Returns the account's last value."""
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.setbroker(SimulatedBroker(cerebro.adddata(CandleFeed(candles, wallet.symbol)), wallet, record))
    cerebro.addstrategy(SignalStrategy, signal_at, Guards(guards, wallet.account.cash), record)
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
