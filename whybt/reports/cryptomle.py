"""The page of `whybt reproduce cryptomle`."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from whybt.reports.frames import table_of
from whybt.reports.importance import bars
from whybt.reports.pages import Block, Section, Table, figure
from whybt.research.cryptomle.experiment import LEAK, TRAILING, TRENDS
from whybt.research.cryptomle.tables import mean_share
from whybt.research.importance.study import DRIFT, PAPERS_LEVELS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Frames = Mapping[str, pd.DataFrame]

_SCORES = ["three_classes", "commonest_class", "direction", "commoner_direction"]
_LEAK = (
    "Two-sided STL is a LEAK: each residual is partly made of later candles, so its accuracy cannot be had in "
    "trading. It exists only in this comparison."
)


def summary(frames: Frames, notes: Sequence[str]) -> list[Section]:
    accuracy = frames["accuracy"].groupby(["study", "variant"], sort=False)
    means = accuracy[_SCORES].mean().assign(coins=accuracy.size(), decisions=accuracy["decisions"].sum())
    return [
        Section("Beside the paper", [*notes, _LEAK, _decimals("claims", frames["claims"], 3)]),
        Section(
            "Accuracy on the next candle",
            [
                "Means over the coins. Each baseline always gives the answer that was commonest, with hindsight.",
                table_of("accuracy_means", means, dict.fromkeys(_SCORES, ".1%")),
            ],
        ),
        Section(
            "Mean rank-biased overlap",
            [
                "Of the ten leaders for Uptrend and for Downtrend. Two random rankings reach by_chance, which is high "
                "where there are few members to rank. A coin's classes share one selection of features, "
                "which raises theirs.",
                _decimals("mean_overlap", frames["mean_overlap"]),
            ],
        ),
    ]


def details(frames: Frames) -> list[Section]:
    accuracy = frames["accuracy"].drop(columns="study")
    accuracy = accuracy.assign(first=accuracy["first"].str[:10], last=accuracy["last"].str[:10])
    drift = frames["drift"].groupby("coin", sort=False)
    drifts = drift.agg(
        refits=("overlap", "size"), median_overlap=("overlap", "median"), drifted=("drifted", "sum")
    )
    drifts["of_them_at_a_new_selection"] = drift.apply(lambda part: (part["drifted"] & part["retuned"]).sum())
    return [
        Section("Accuracy by coin", [table_of("accuracy", accuracy, dict.fromkeys(_SCORES, ".1%"))]),
        Section("Importance (Figures 2 to 5)", _importance(frames)),
        Section("Top features (Tables 3 and 4)", _top(frames["top"])),
        Section("Between coins (Tables 5 and 6)", _between_coins(frames["between_coins"])),
        Section("Between classes and periods (Table 7)", _within(frames["overlap"])),
        Section(
            "Drift",
            [
                f"A model has drifted if its ranking overlaps the last one's by less than {DRIFT}.",
                _decimals("drift", drifts),
            ],
        ),
    ]


def _importance(frames: Frames) -> list[Block]:
    blocks: list[Block] = [
        "The rings show the paper's measure: each feature's share of XGBoost's gain where features are selected. "
        "It is measured on training rows, where noise also earns gain, so a category's share grows with its number "
        "of features. The bars show the SHAP values of the decisions."
    ]
    honest, shap = frames["gain"][frames["gain"]["variant"] == TRAILING], frames["importance"]
    for study, gain in honest.groupby("study", sort=False):
        blocks.append(_rings(gain, str(study)))
        for by in ("category", "subcategory"):
            shares = mean_share(shap[(shap["study"] == study) & (shap["by"] == by)], "name")
            blocks.append(bars(shares, f"SHAP importance by {by}: {study}"))
    for by in PAPERS_LEVELS:
        wide = shap[shap["by"] == by].pivot_table("share", "name", "coin", sort=False).rename_axis(by)
        wide = wide.loc[wide.sum(axis=1).sort_values(ascending=False).index]
        table = table_of(f"importance_by_{by}", wide, dict.fromkeys(wide.columns, ".1%"))
        blocks += [f"Each coin's SHAP importance by {by}.", table]
    return blocks


def _rings(gain: pd.DataFrame, study: str) -> Figure:
    """All coins together, and a menu with each one."""
    parts, traces = {"All coins": gain, **dict(list(gain.groupby("coin", sort=False)))}, list[object]()
    for part in parts.values():
        shares = part.groupby(["category", "subcategory", "feature"])["share"].sum() / part["coin"].nunique()
        nodes: dict[Any, float] = {
            path[:depth]: 0.0 for path in shares.index for depth in (1, 2)
        } | shares.to_dict()
        traces.append(
            {
                "type": "sunburst",
                "ids": ["/".join(path) for path in nodes],
                "parents": ["/".join(path[:-1]) for path in nodes],
                "labels": [escape(path[-1]) for path in nodes],
                "values": [round(share, 6) for share in nodes.values()],
                "hovertemplate": "%{label}: %{percentRoot:.1%}<extra></extra>",
                "visible": not traces,
            }
        )
    buttons = [
        {
            "label": escape(str(name)),
            "method": "restyle",
            "args": ["visible", [name == other for other in parts]],
        }
        for name in parts
    ]
    return figure(
        traces,
        title=f"XGBoost's importance: {study}",
        height=620,
        updatemenus=[{"buttons": buttons, "x": 1, "y": 1}],
    )


def _top(top: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = []
    for variant, suffix in ((TRAILING, ""), (LEAK, "_with_leak")):
        for output in TRENDS:
            part = top[(top["variant"] == variant) & (top["output"] == output)]
            rows: dict[str, dict[str, str]] = {}
            for coin, rank, feature, subcategory in part[
                ["coin", "rank", "feature", "subcategory"]
            ].to_numpy():
                rows.setdefault(coin, {"coin": coin}).update(
                    {f"top {rank}": feature, f"subcategory {rank}": subcategory}
                )
            blocks += [f"{output}, {variant}.", Table(f"top_{output.lower()}{suffix}", list(rows.values()))]
    return blocks


def _between_coins(pairs: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = []
    for (study, output, by), part in pairs.groupby(["study", "output", "by"], sort=False):
        matrix = part.pivot_table("overlap", "first", "second", sort=False).rename_axis("coin")
        if len(matrix) > 1:
            name = f"between_coins_{study}_{output}_{by}".lower().replace(" ", "_")
            blocks += [f"{output}, by {by}: {study}.", _decimals(name, matrix)]
    return blocks or ["This takes two coins or more."]


def _within(overlap: pd.DataFrame) -> list[Block]:
    classes = overlap[overlap["first"].isin(TRENDS) & overlap["second"].isin(TRENDS)]
    periods = overlap[overlap["within"].isin(TRENDS)]
    pair = periods["within"] + " " + periods["first"] + "/" + periods["second"]
    return [
        "Uptrend against Downtrend, in each third of the decisions.",
        _decimals("between_classes", _wide(classes, classes["by"] + " " + classes["within"], "coin")),
        "One third of the decisions against another.",
        _decimals("between_periods", _wide(periods, pair, ["coin", "by"])),
    ]


def _wide(overlap: pd.DataFrame, columns: pd.Series[str], index: str | list[str]) -> pd.DataFrame:
    return overlap.assign(column=columns).pivot_table("overlap", index, "column", sort=False)


def _decimals(name: str, frame: pd.DataFrame, digits: int = 2) -> Table:
    return table_of(name, frame, dict.fromkeys(map(str, frame.select_dtypes("float")), f".{digits}f"))
