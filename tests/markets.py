"""Synthetic markets for tests."""

import numpy as np

from whybt.brokers.wallet import Wallet
from whybt.engine.config import load_config
from whybt.engine.plan import policy_of
from whybt.engine.replay import trade
from whybt.market.candles import Candles
from whybt.market.times import HOUR, parse_period
from whybt.signals.catalogue import OPEN_FILTER_FEATURES
from whybt.signals.features import FeatureSet
from whybt.strategies.policy import Signal

START = parse_period("2021-01").start
QUICK = ("walk_forward.train=2 months", "model.trials=8", "model.alpha_max=0.03")


def random_candles(seed, count=400, gaps=0, price=100.0, volatility=0.01, reversal=0.0):
    """A 4 h random walk whose opens differ from the closes before them.

    With `reversal`, each move takes back that share of the last, so that a model trades often.
    """
    random = np.random.default_rng(seed)
    moves = random.normal(0, volatility, count)
    close = price * np.exp((moves - reversal * np.roll(moves, 1)).cumsum())
    open_ = np.append(price, close[:-1]) * np.exp(random.normal(0, volatility / 4, count))
    high = np.maximum(open_, close) * (1 + random.exponential(volatility / 2, count))
    low = np.minimum(open_, close) / (1 + random.exponential(volatility / 2, count))
    slots = np.delete(np.arange(count + gaps), random.choice(np.arange(1, count), gaps, replace=False))
    return Candles(4 * HOUR, START + slots * 4 * HOUR, open_, high, low, close, random.lognormal(5, 1, count))


def candles_at(opens, closes=None):
    opens, closes = np.array(opens, float), np.array(closes or opens, float)
    time = START + np.arange(len(opens)) * 4 * HOUR
    return Candles(
        4 * HOUR, time, opens, np.maximum(opens, closes), np.minimum(opens, closes), closes, opens * 0
    )


as_frame = Candles.to_frame


def feature_rows(candles, names=OPEN_FILTER_FEATURES):
    return FeatureSet(names).compute(candles)[0]


def trade_scores(candles, scores, filter_open=None, guards=None, settings=(), **account):
    """Backtrader's last value and the records, for a score on each of the first candles."""
    states = filter_open or [True] * len(scores)
    signals = {
        int(time): Signal(1, float(score), state)
        for time, score, state in zip(candles.close_time, scores, states, strict=False)
    }
    records = []
    config = load_config(None, settings, {"account": account, "guards": guards or {}})
    wallet, policy = Wallet("ABC/USDT", config.account), policy_of(config, config.rule.thresholds("log-odds"))
    return trade(candles, wallet, policy, signals.get, records.append), records


def only(kind, records):
    return [record for record in records if isinstance(record, kind)]
