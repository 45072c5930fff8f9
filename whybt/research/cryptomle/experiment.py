"""The paper's procedure on one coin, and the same with its leak and without on-chain metrics."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from whybt.engine.config import Config
from whybt.engine.history import trading_period
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.market.candles import FIELDS
from whybt.market.times import iso
from whybt.research.cryptomle.coins import Coin
from whybt.research.importance.study import PAPERS_LEVELS, ShapStudy
from whybt.research.importance.values import SCORE, ShapValues, Tenure
from whybt.signals.boosted.model import DOWN, UP, BoostedModel, labels
from whybt.signals.boosted.provider import Boosted
from whybt.signals.catalogue.market import stl_residuals
from whybt.signals.table import FeatureTable

TRAILING, LEAK, NO_METRICS = "trailing STL", "two-sided STL (LEAK)", "trailing STL, no on-chain"
TRENDS = ("Uptrend", "Downtrend")


@dataclass(frozen=True)
class Findings:
    """Frames of one coin, or with a column `coin`, of all. `rankings` has each output's ten leaders at each level."""

    accuracy: pd.DataFrame
    gain: pd.DataFrame
    importance: pd.DataFrame
    top: pd.DataFrame
    rankings: pd.DataFrame
    overlap: pd.DataFrame
    drift: pd.DataFrame


def experiment(config: Config, coin: Coin) -> tuple[Findings, ShapStudy]:
    """The study is that of the honest run. Nothing made with the leak leaves here but figures."""
    candles, plan = coin.history.candles, Plan.of(config)
    tables = {TRAILING: (table := plan.table(candles)), LEAK: _with_leak(table)}
    if coin.metrics:
        tables[NO_METRICS] = FeatureTable.of(table.features, replace(candles, outside=None))
    runs = {variant: _walked(config, coin, each) for variant, each in tables.items()}
    study, gains = runs[TRAILING][0], []
    for variant, (_, gain) in runs.items():
        gains.append(gain.assign(variant=variant))
    drift, first = study.drift(), study.models.index[1:]
    retuned = np.diff([hash(each.fitted.layout) for each in study.source.tenures]) != 0
    has_values = np.asarray(~np.isnan(table.values).all(axis=0))
    candidates = list(compress(table.features.described.values(), has_values))
    findings = Findings(
        accuracy=pd.DataFrame(
            [{"variant": variant, **_accuracy(each)} for variant, (each, _) in runs.items()]
        ),
        gain=pd.concat(gains),
        importance=pd.concat(
            study.importance(SCORE, by)["share"].rename_axis("name").reset_index().assign(by=by)
            for by in PAPERS_LEVELS
        ),
        top=pd.concat(runs[variant][0].top().assign(variant=variant) for variant in (TRAILING, LEAK)),
        rankings=pd.DataFrame(
            {
                "output": output,
                "by": by,
                "ranking": study.ranking(output, by),
                "of": len({getattr(each, "name" if by == "feature" else by) for each in candidates}),
            }
            for output in TRENDS
            for by in PAPERS_LEVELS
        ),
        overlap=study.overlap(),
        drift=drift[["overlap", "drifted"]].assign(retuned=retuned).set_axis(first).reset_index(),
    )
    return findings, study


def _with_leak(table: FeatureTable) -> FeatureTable:
    """STL over the whole series, so that each residual is partly made of the candles after it."""
    values, names = table.values.copy(), table.features.names
    for field in FIELDS:
        if (name := f"{field}_resid") in names:
            values[:, names.index(name)] = stl_residuals(np.array(getattr(table.candles, field)))
    return replace(table, values=values)


def _walked(config: Config, coin: Coin, table: FeatureTable) -> tuple[ShapStudy, pd.DataFrame]:
    """The sliding refits, and each feature's mean share of the gain by which features were selected."""
    plan, tenures, candles = Plan.of(config), [], table.candles
    if not isinstance(provider := plan.panel.signal, Boosted):
        raise InputError("The paper's model is XGBoost. Leave model.provider as it is.")
    walk = plan.walk_forward(table)
    try:
        trading = trading_period(candles, config.data, walk.earliest_start())
    except InputError as error:
        raise InputError(f"{coin.name} ({coin.history.source}): {error}") from None
    for fit in map(walk.fit, walk.fit_times(trading)):
        rows = candles.decided_in(fit.period.overlap(trading))
        tenures.append(Tenure(fit.models.signal, fit.window, np.arange(rows.start, rows.stop)))
    shares = np.mean([tuning.gains for tuning in provider.tunings.values()], axis=0)
    described = [table.features.described[name] for name in provider.layout.features]
    gain = pd.DataFrame(described)[["name", "subcategory", "category"]].assign(share=shares)
    return ShapStudy(coin.name, ShapValues(table, tenures)), gain[gain["share"] > 0].rename(
        columns={"name": "feature"}
    )


def _accuracy(study: ShapStudy) -> dict[str, Any]:
    """Each model is judged by its own threshold for Stationary. The baselines choose with hindsight."""
    table, called, truth, scores, moves = study.source.table, [], [], [], []
    close, times = table.candles.close, table.candles.close_time
    for fitted, _, rows in study.source.tenures:
        assert isinstance(fitted.model, BoostedModel)
        rows = rows[rows < len(close) - 1]
        columns = [table.features.names.index(name) for name in fitted.layout.features]
        margins = fitted.model.forest.margins(table.values[rows][:, columns])
        returns = close[rows + 1] / close[rows] - 1
        called += margins.argmax(axis=1).tolist()
        truth += labels(returns, fitted.model.found["flat_return"]).tolist()
        scores += (margins[:, UP] > margins[:, DOWN]).tolist()
        moves += (returns > 0).tolist()
    return {
        "first": iso(times[study.source.tenures[0].rows[0]]),
        "last": iso(times[study.source.tenures[-1].rows[-1]]),
        "decisions": len(truth),
        "three_classes": np.equal(called, truth).mean(),
        "commonest_class": max(Counter(truth).values()) / len(truth),
        "direction": np.equal(scores, moves).mean(),
        "commoner_direction": max(Counter(moves).values()) / len(moves),
    }
