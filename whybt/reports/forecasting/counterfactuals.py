"""The page of `whybt reproduce counterfactuals`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from whybt.reports.forecasting.blocks import Results, setting_section, table
from whybt.reports.pages import COLOURS, Section, figure
from whybt.research.forecasting import claims

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def sections(results: Results) -> list[Section]:
    size = results["size"]
    setting = (
        f"{len(results['coins'])} of the paper's 18 coins, with one network for all of them. Of the windows, "
        f"1 in {size['train_stride']} trains and 1 in {size['test_stride']} is tested; at other horizons it is "
        f"1 in {size['sweep_stride']}, and in the ablations 1 in {size['ablation_stride']}. "
        "The band runs from the window's mean close to 10% of its scaled value higher, one deviation "
        "each way. Samples that start inside it are counted apart, and left out of every measure of a method. "
        '"plain" and CryptoForecastCF are the paper\'s method as we built it, "paper" is its reported figure, '
        "and unmarked columns are whybt's search."
    )

    def sweep(title: str, key: str) -> Section:
        rows = results[f"by_{key}"]
        return Section(title, [table(f"by_{key}", rows), _validity(rows, key)])

    return [
        setting_section(results, setting),
        Section("Forecasts of seven days", [table("forecasts", results["forecasts"])]),
        Section("Methods", [table("methods", results["methods"])]),
        Section(
            "Distances",
            [
                "whybt's mean and median distance as shares of each other's. "
                "Against plain, on the samples that both solve.",
                table("distances", results["distances"]),
            ],
        ),
        Section(
            "A harder band",
            [
                "The same, with a rise of 10% of the price itself. For Tether that is a broken peg.",
                table("of_price", results["of_price"]),
            ],
        ),
        sweep("Horizons", "horizon"),
        Section("Coins", [table("by_coin", results["by_coin"])]),
        sweep("Desired change", "change"),
        sweep("Band width, in deviations", "width"),
    ]


def _validity(rows: Sequence[Mapping[str, Any]], key: str) -> Figure:
    traces = [
        {
            "x": [row[key] for row in rows if row["model"] == model],
            "y": [row[f"{prefix}validity"] for row in rows if row["model"] == model],
            "name": f"{model}, {name}",
            "line": {"color": colour, "dash": dash},
        }
        for model, colour in zip(claims.MODELS, COLOURS, strict=False)
        for prefix, name, dash in (("", "whybt", "solid"), ("plain_", "plain", "dot"))
    ]
    return figure(traces, x=key.capitalize(), y="Validity")
