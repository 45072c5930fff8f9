"""The array scorer: the paper's trials, for many signals at once."""

from typing import NamedTuple

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.market.candles import Candles
from whybt.market.costs import AccountSettings, Costs
from whybt.signals.thresholds import Thresholds


class Trials(NamedTuple):
    returns: Floats
    round_trips: Ints


def run_trials(
    candles: Candles, rows: slice, scores: Floats, account: AccountSettings, thresholds: Thresholds
) -> Trials:
    """Trade each row of `scores`, which has a column for each of the deciding candles `rows`.

    A trial starts flat, trades at the opens that follow its decisions, and sells what is left at the close
    of the candle after its last decision. It has no lot step, minimum order, filter, stop or sizing.
    """
    held = thresholds.held(scores)
    traded = candles[rows.start + 1 : rows.stop + 1]
    growth = np.append(traded.open[1:], traded.close[-1:]) / traded.open
    round_trips = (np.diff(held, axis=1, prepend=False) & held).sum(axis=1)
    kept = Costs(account.fee, account.slippage).round_trip(1.0)
    # A plain product gives equal signals equal returns to the last bit, so that ties are ties.
    return Trials(np.where(held, growth, 1.0).prod(axis=1) * kept**round_trips - 1, round_trips)
