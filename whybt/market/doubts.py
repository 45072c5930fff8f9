"""Signs that an outside table is not what it is taken for."""

from collections.abc import Iterator

import numpy as np

from whybt.market.candles import Candles
from whybt.market.outside import CHANGE, ONCHAIN, PUBLISHED, Outside
from whybt.market.times import readable

# No honest figure foretells a return this well, and on so many rows chance does not either.
_FORETELLING, _ROWS = 0.5, 100


def doubts(table: str, part: Outside, candles: Candles, traded: slice) -> Iterator[str]:
    """`part` has the table's values for each of `candles`."""
    last = traded.indices(len(candles))[1] - 1
    known = {
        name: ~np.isnan(part.column(name)[: last + 1]) for name in part.features if not name.endswith(CHANGE)
    }
    if ended := [name for name, each in known.items() if each.any() and not each[-1]]:
        since = readable(candles.close_time[np.flatnonzero(known[ended[0]])[-1] + 1])
        others = f" So are {len(ended) - 1} more columns at the end." * (len(ended) > 1)
        yield f"{ended[0]} is missing from {since} on.{others}"

    arrivals = np.flatnonzero(np.diff(np.nan_to_num(part.column(table + PUBLISHED)), prepend=0))
    if len(arrivals) > _ROWS:
        import pandas as pd

        returns = np.diff(np.log(candles.close[arrivals]))
        ranks = pd.DataFrame({name: part.column(name)[arrivals[:-1]] for name in part.features}).rank()
        ranks = ranks.loc[:, (ranks.count() >= _ROWS) & (ranks.std() > 0)]
        fits = ranks.corrwith(pd.Series(returns).rank()).abs() if returns.std() else pd.Series()
        if (fits > _FORETELLING).any():
            yield (
                f"{fits.idxmax()} foretells the return after its publication (rank correlation {fits.max():.2f}). "
                "It is almost surely joined too early, which leaks the future. Lengthen the table's lag."
            )

    ratios = part.column(f"{ONCHAIN}.PriceUSD") / candles.close
    if not np.isnan(ratios).all() and not 0.5 < (ratio := np.nanmedian(ratios)) < 2:
        yield f"The on-chain PriceUSD is {ratio:.3g} times the close. Check that the file is this coin's."
