"""Timing skill: what a strategy earned above a holder who was invested just as much, but at no chosen times."""

from collections.abc import Sequence

import numpy as np

from whybt.arrays import Floats
from whybt.research.calendar import Calendar
from whybt.research.robustness.tracks import Track


def untimed(exposure: Floats) -> Floats:
    """The holder's exposure: the strategy's average so far, with any shortfall spread over the time left.

    Its total equals the strategy's, so the market's drift cancels. The plain average would do that too, but it
    depends on later prices, which credits a rule that buys low with skill even in a random walk.
    """
    count = len(exposure)
    average = exposure.cumsum() / np.arange(1, count + 1)
    instalments = (exposure - average)[:-1] / np.arange(count - 1, 0, -1)
    holder = np.append(average[:-1], exposure[-1])
    holder[1:] += instalments.cumsum()
    return holder


def timing_gains(tracks: Sequence[Track], days: Calendar, *, costs: bool = True) -> Floats:
    """Each day's return above the holder's. Symbols count by their budgets."""
    gains = [
        days.sums(
            track.account.times[1:],
            (track.returns if costs else track.gross_returns)
            - untimed(track.exposure) * track.market_returns,
        )
        for track in tracks
    ]
    return np.asarray(np.average(gains, axis=0, weights=[track.account.value[0] for track in tracks]))
