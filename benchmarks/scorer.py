"""The array scorer on 1,000 signal columns, against vectorbt."""

from time import process_time

import numpy as np
import vectorbt as vbt

from benchmarks.timing import race, report
from whybt.market.costs import AccountSettings, Costs
from whybt.market.files import read_candles
from whybt.market.times import Period, parse_period
from whybt.signals.thresholds import Thresholds
from whybt.strategies.trials import run_trials

COLUMNS = 1000
TRADING = Period(parse_period("2020-10").start, parse_period("2025-09").end)
ACCOUNT = AccountSettings()
# The share of candles on which the score changes sign, as the default strategy's does.
FLIPS = 0.2


def compare(file: str) -> None:
    candles = read_candles(file).candles
    rows = candles.settled_in(TRADING)
    random, shape = np.random.default_rng(0), (COLUMNS, rows.stop - rows.start)
    scores = np.where(random.random(shape) < FLIPS, -1, 1).cumprod(axis=1) * random.random(shape)
    for name, thresholds in (("one threshold", Thresholds()), ("a neutral band", Thresholds(0.3, -0.3))):
        _compare(name, candles, rows, scores, thresholds)


def _compare(name, candles, rows, scores, thresholds) -> None:
    traded, returns = candles[rows.start + 1 : rows.stop + 1], {}
    # The peer's input is made before the clock starts: one more bar, to sell what is left at the last close.
    prices = np.append(traded.open, traded.close[-1])
    entries = np.asfortranarray(np.vstack([thresholds.entry < scores.T, np.zeros(COLUMNS, bool)]))
    exits = np.asfortranarray(np.vstack([thresholds.exit >= scores.T, np.ones(COLUMNS, bool)]))
    # vectorbt adds a purchase's fee to its cost, where we take it out of the coins. This makes round trips equal.
    kept = Costs(ACCOUNT.fee, ACCOUNT.slippage).round_trip(1.0)
    fees = (1 - kept) / (1 + kept)

    def ours() -> None:
        returns["whybt"] = run_trials(candles, rows, scores, ACCOUNT, thresholds).returns

    def theirs() -> None:
        portfolio = vbt.Portfolio.from_signals(
            prices[:, None], entries, exits, fees=fees, init_cash=ACCOUNT.cash
        )
        returns["vectorbt"] = portfolio.total_return().to_numpy()

    theirs()  # Compiles it.
    seconds = race(ours, theirs, rounds=5, clock=process_time)
    report(f"{COLUMNS:,} signal columns of {len(traded):,} candles, {name}, CPU time", "vectorbt", *seconds)
    difference = np.abs((1 + returns["whybt"]) / (1 + returns["vectorbt"]) - 1).max()
    print(f"  largest relative difference in final value: {difference:.1e}")
    assert difference < 1e-9
