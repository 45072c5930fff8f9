"""How often the robustness verdict finds an edge in synthetic markets: python -m benchmarks.calibration"""

import argparse
import math
import sys
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from whybt.engine.config import load_config
from whybt.engine.history import History, demo_history, no_progress
from whybt.engine.plan import Plan
from whybt.market.candles import Candles
from whybt.market.times import HOUR, YEAR, parse_period
from whybt.research.robustness.filters import rival_filters
from whybt.research.robustness.study import LEVEL, Study, fitted
from whybt.research.robustness.tracks import with_settings
from whybt.research.robustness.tried import Tried

_TIMEFRAME, _START = 4 * HOUR, parse_period("2001-01").start
# About Bitcoin's: 60% a year.
_VOLATILITY = 0.013


class Kind(NamedTuple):
    """`drift` is the expected return a year, as a continuous rate."""

    drift: float
    noise: str


KINDS = [Kind(*each) for each in product((-0.6, 0.0, 0.8), ("normal", "fat tails", "clustered", "both"))]


def kind_of(seed: int) -> Kind:
    return KINDS[seed % len(KINDS)]


def edgeless_history(seed: int, months: int) -> History:
    """Every candle has the same expected return, whatever came before.

    Fat tails are Student's t with 4 degrees. Clusters are a GJR-GARCH, in which falls raise volatility more.
    """
    random, kind, count = np.random.default_rng(seed), kind_of(seed), int(months * YEAR / 12 / _TIMEFRAME)
    fat = kind.noise in ("fat tails", "both")
    shocks = random.standard_t(4, count) / math.sqrt(2) if fat else random.normal(size=count)
    scale = np.ones(count)
    if kind.noise in ("clustered", "both"):
        variance = 1.0
        for row, shock in enumerate(shocks.tolist()):
            scale[row] = math.sqrt(variance)
            variance = 0.005 + variance * (0.935 + (0.09 if shock < 0 else 0.03) * shock**2)
    # Clipped on both sides, which keeps prices positive and the mean as it is.
    moves = np.clip(_VOLATILITY * scale * shocks, -0.4, 0.4)
    close = 1000 * (1 + kind.drift * _TIMEFRAME / YEAR + moves).cumprod()
    open_, wicks = np.append(1000.0, close[:-1]), random.exponential(_VOLATILITY * scale / 3, (2, count))
    high, low = np.maximum(open_, close) * (1 + wicks[0]), np.minimum(open_, close) / (1 + wicks[1])
    volume = random.lognormal(6, 0.4, count) * (high - low) / open_ / _VOLATILITY
    candles = Candles(_TIMEFRAME, _START + _TIMEFRAME * np.arange(count), open_, high, low, close, volume)
    return History("SYNTH/USDT", candles, f"seed {seed}", _START, synthetic=True)


def claims(study: Study) -> dict[str, bool]:
    timing, filter_ = study.timing, study.filter
    return {
        "edge": study.verdict in ("edge", "edge_before_costs"),
        "edge after costs": study.verdict == "edge",
        "edge, unadjusted": timing.get("p_value", 1) <= LEVEL,
        "filter adds": filter_.get("passed", False),
        "filter, unadjusted": filter_.get("p_value", 1) <= LEVEL,
        "beats holding": study.beats_holding.get("passed", False),
        "cannot tell": study.verdict == "cannot_tell",
        "interval holds 0": timing.get("low", 0) <= 0 <= timing.get("high", 0),
    }


def without_edge(seed: int, months: int, overrides: tuple[str, ...] = ()) -> list[dict[str, object]]:
    """With no fee, which alone would make any strategy fail. The filter is Open, or one picked with hindsight."""
    plan = Plan.of(load_config(None, overrides, {"account.fee": 0.0}))
    [subject] = fitted([(plan, edgeless_history(seed, months))], no_progress)
    rivals, studies = rival_filters(subject), {"Open": Study([subject], Tried(), seed)}
    picks = {
        "best return": max(rivals, key=lambda edge: subject.scored(rivals[edge]).account.value[-1]),
        "paper's criteria": studies["Open"].filter.get("hindsight_choice") or "Open",
    }
    by_edge = {"Open": studies["Open"]}
    for edge in set(picks.values()) - {"Open"}:
        picked = replace(subject, plan=with_settings(plan, {"filter.edges": [edge]}))
        by_edge[edge] = Study([picked], Tried(), seed)
    studies |= {name: by_edge[edge] for name, edge in picks.items()}
    return [{"filter": name} | kind_of(seed)._asdict() | claims(each) for name, each in studies.items()]


def with_edge(seed: int) -> list[dict[str, object]]:
    """The demo's market at the default fee. Its edge is in the last 30 of its 48 traded months."""
    spans = {"all 48 months": {}, "last 18 months": {"data.start": "2005-01"}}
    return [
        {"span": name}
        | claims(
            Study(
                fitted([(Plan.of(load_config(None, span)), demo_history(seed))], no_progress), Tried(), seed
            )
        )
        for name, span in spans.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markets", type=int, default=240, help="with no edge, each traded for 60 months")
    parser.add_argument("--demos", type=int, default=20, help="with the demo's planted edge")
    parser.add_argument("--first-seed", type=int, default=12_000)
    given, rows = parser.parse_args(), []
    for done in range(given.markets):
        rows += without_edge(given.first_seed + done, months=78)
        print(f"{done + 1} of {given.markets} markets", end="\r", file=sys.stderr)
    found = pd.DataFrame(rows)
    print(f"Synthetic markets in which each answer was given, of {given.markets} with no edge:")
    for by in (["filter"], ["filter", "drift"], ["filter", "noise"]):
        print(found.groupby(by)[found.select_dtypes(bool).columns].sum().to_string(), end="\n\n", flush=True)
    planted = pd.DataFrame([row for seed in range(given.demos) for row in with_edge(given.first_seed + seed)])
    print(f"And of {given.demos} with the planted edge:\n{planted.groupby('span').sum().to_string()}")


if __name__ == "__main__":
    main()
