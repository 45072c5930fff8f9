"""The fills of a backtest on signals that are already fitted, with no explanation or ledger."""

import math
from itertools import repeat

from whybt.arrays import Bools, Floats
from whybt.brokers.wallet import Wallet
from whybt.engine.config import Config
from whybt.engine.history import History
from whybt.engine.plan import policy_of
from whybt.engine.replay import trade
from whybt.ledger.records import Fill, Record
from whybt.signals.thresholds import Thresholds
from whybt.strategies.policy import Signal


def fills_of(
    config: Config,
    thresholds: Thresholds,
    history: History,
    scores: Floats,
    filter_open: Bools,
    volatility: Floats,
) -> list[Fill]:
    """`history` starts with the first deciding candle, as the arrays do. NaN is no volatility."""
    candles, fills = history.candles, list[Fill]()
    known = [None if math.isnan(each) else each for each in volatility.tolist()]
    signals = map(Signal, repeat(1), scores.tolist(), filter_open.tolist(), known)
    signal_at = dict(zip(candles.close_time.tolist(), signals, strict=False)).get

    def keep(record: Record) -> None:
        if isinstance(record, Fill):
            fills.append(record)

    wallet = Wallet(history.symbol, config.account, history.rules)
    trade(candles, wallet, policy_of(config, thresholds), signal_at, keep)
    return fills
