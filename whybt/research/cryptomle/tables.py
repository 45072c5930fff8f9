"""The paper's tables from all coins' findings, and its claims beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from whybt.research.cryptomle.coins import Coin
from whybt.research.cryptomle.experiment import LEAK, TRAILING, TRENDS, Findings
from whybt.research.importance.overlap import by_chance, rank_biased_overlap
from whybt.research.importance.study import PAPERS_LEVELS

MARKET, METRICS = "market features", "with on-chain"

# From the paper: section 6.2's scores over their sum of 1.10, counts in Tables 3 and 4, and means of Tables 5 to 7.
_CATEGORY_SHARES = {"Blockchain": 0.48 / 1.10, "Market data": 0.46 / 1.10, "Technical analysis": 0.16 / 1.10}
_RESIDUAL_LEADS = {"Uptrend": 9 / 21, "Downtrend": 8 / 21}
_BETWEEN_COINS = 0.789
_BETWEEN_CLASSES = 0.813


def tables(coins: Sequence[Coin], findings: Sequence[Findings]) -> dict[str, pd.DataFrame]:
    """In long form. `study` tells coins with on-chain metrics from those with market features alone."""
    found = {
        field.name: pd.concat(
            {
                (METRICS if coin.metrics else MARKET, coin.name): getattr(each, field.name)
                for coin, each in zip(coins, findings, strict=True)
            },
            names=["study", "coin"],
        )
        .reset_index(["study", "coin"])
        .reset_index(drop=True)
        for field in fields(Findings)
    }
    rankings = found.pop("rankings")
    found["between_coins"] = _between_coins(rankings)
    found["mean_overlap"] = _mean_overlap(found, rankings)
    return {"claims": _claims(found), **found}


def _between_coins(rankings: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (*key, first, second, rank_biased_overlap(ours, theirs))
        for key, part in rankings.groupby(["study", "output", "by"], sort=False)
        for first, ours in zip(part["coin"], part["ranking"], strict=True)
        for second, theirs in zip(part["coin"], part["ranking"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["study", "output", "by", "first", "second", "overlap"])


def _mean_overlap(found: Mapping[str, pd.DataFrame], rankings: pd.DataFrame) -> pd.DataFrame:
    """Beside each level stands what random rankings of all candidates would reach."""
    coins, within = found["between_coins"], found["overlap"]
    of_trends = within["within"].isin(TRENDS) | (within["first"].isin(TRENDS) & within["second"].isin(TRENDS))
    pairs = pd.concat([coins[coins["first"] != coins["second"]].assign(between="coins"), within[of_trends]])
    means = pairs.pivot_table("overlap", ["study", "by"], "between", sort=False).rename_axis(columns=None)
    chance = (
        rankings.assign(by_chance=rankings["of"].map(by_chance)).groupby(["study", "by"])["by_chance"].mean()
    )
    return means.join(chance).reset_index()


def mean_share(shares: pd.DataFrame, by: str) -> pd.Series[float]:
    """Each member's share, averaged over the coins, largest first."""
    return (shares.groupby(by)["share"].sum() / shares["coin"].nunique()).sort_values(ascending=False)


def _claims(found: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    def both(frame: pd.DataFrame, study: str) -> list[pd.DataFrame]:
        return [
            frame[(frame["study"] == study) & (frame["variant"] == variant)] for variant in (TRAILING, LEAK)
        ]

    rows = []
    for name, words in (
        ("three_classes", "Accuracy on three classes"),
        ("direction", "Accuracy on direction"),
    ):
        rows.append((words, np.nan, *(each[name].mean() for each in both(found["accuracy"], MARKET))))
    for output, claimed in _RESIDUAL_LEADS.items():
        leaders = (top[(top["output"] == output) & (top["rank"] == 1)] for top in both(found["top"], MARKET))
        words = f"Share of coins whose top feature for {output} is close_resid"
        rows.append((words, claimed, *((each["feature"] == "close_resid").mean() for each in leaders)))
    if (found["gain"]["study"] == METRICS).any():
        shares = [mean_share(each, "category") for each in both(found["gain"], METRICS)]
        for name, claimed in _CATEGORY_SHARES.items():
            rows.append(
                (f"{name}: share of XGBoost's importance", claimed, *(each.get(name, 0.0) for each in shares))
            )
    # The paper compares categories, of which coins without on-chain metrics have only two.
    study = METRICS if found["gain"].query("study == @METRICS")["coin"].nunique() > 1 else MARKET
    means = found["mean_overlap"].set_index(["study", "by"]).reindex(columns=["coins", "classes"])
    for by in PAPERS_LEVELS:
        claimed = _BETWEEN_COINS if by == "category" else np.nan
        rows.append((f"Overlap between coins by {by}, {study}", claimed, means["coins"][study, by], np.nan))
    words = f"Overlap between Uptrend and Downtrend by category, {study}"
    rows.append((words, _BETWEEN_CLASSES, means["classes"][study, "category"], np.nan))
    return pd.DataFrame(rows, columns=["measure", "paper", TRAILING, LEAK])
