"""A small share of benchmarks/calibration.py."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration import KINDS, edgeless_history, kind_of, without_edge
from tests.markets import QUICK
from whybt.research.robustness.study import Study


def test_markets_without_an_edge_have_their_drift_and_no_memory():
    for seed in range(len(KINDS)):
        close = edgeless_history(seed, months=1200).candles.close
        returns, kind = close[1:] / close[:-1] - 1, kind_of(seed)
        assert returns.mean() * 6 * 365.25 == pytest.approx(kind.drift, abs=0.2)
        assert abs(np.corrcoef(np.sign(returns[:-1]), returns[1:])[0, 1]) < 0.01
        clustered = np.corrcoef(abs(returns[:-1]), abs(returns[1:]))[0, 1] > 0.1
        assert clustered == (kind.noise in ("clustered", "both"))


def test_an_edge_is_seldom_claimed_without_one_even_for_a_filter_picked_with_hindsight(monkeypatch):
    # It takes half of the time, and to beat a falling market is no false claim.
    monkeypatch.setattr(Study, "beats_holding", {})
    found = pd.DataFrame([row for seed in range(24) for row in without_edge(seed, 18, QUICK)])
    counts = found.groupby("filter")[["edge", "filter adds", "cannot tell", "edge, unadjusted"]].sum()
    # At a true rate of 5%, more than 3 of 24 has a chance of 3%.
    assert counts[["edge", "filter adds"]].max(axis=None) <= 3
    assert counts["cannot tell"].max() <= 6
    assert counts.loc["best return", "edge, unadjusted"] > counts.loc["best return", "edge"]
