"""The pages of the two forecasting papers' reproductions, from their results."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from whybt.reports.pages import BLUE, COLOURS, GREY, VERMILION, Block, Section, Table, figure
from whybt.research.forecasting import claims

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Results = Mapping[str, Any]

_QUICK = "QUICK MODE: tiny networks and few samples, to test the machinery. These figures mean nothing."
_MODES = {"levels": "min-max levels", "relative": "windows relative to their last close"}
_FORMATS = {
    **dict.fromkeys(("statistic", "paper_statistic", "paper_p_value", "r2", "paper_r2", "qlike"), ".4f"),
    **dict.fromkeys(("mse", "mae", "paper_mse", "paper_mae", "mse_deviation", "with_vae", "other"), ".3g"),
    **dict.fromkeys(
        ("smape", "mase", "persistence_smape", "persistence_mase", "mse_over_persistence"), ".2f"
    ),
    **{
        prefix + name: ".3f"
        for prefix in ("", "plain_", "paper_")
        for name in ("validity", "solved", "step_auc", "step_share", "proximity", "compactness")
    },
    **dict.fromkeys(
        ("of_BaseNN", "of_BaseShift", "median_of_BaseNN", "median_of_BaseShift", "of_plain", "direction"),
        ".3f",
    ),
}


def cnn_lstm_sections(results: Results) -> list[Section]:
    size, days = results["size"], results["test_days"]
    setting = (
        f"{results['days']:,} days, of which the last {len(days):,} are tested, from {days[0]}. Each network has "
        f"{size['seeds']} seeds. Errors are shares of the range of all closes, as in the paper. Unlike there, "
        "scaling, early stopping and the SHAP background use no test day."
    )
    residuals, shap = results["residuals"], results["shap"]
    tests = [
        {"inputs": key, **{k: v for k, v in each.items() if "acf" not in k}}
        for key, each in residuals.items()
    ]
    shares = [
        {"series": name, **{key: each["shares"][name] for key, each in shap.items()}, "paper": claimed}
        for name, claimed in claims.SHAP.items()
    ]
    return [
        Section("Setting", [*[_QUICK] * bool(size["changes"]), setting]),
        Section("Unit roots", ["The augmented Dickey-Fuller test.", _table("adf", results["adf"])]),
        Section(
            "Errors on the next close",
            [
                'Persistence is "tomorrow equals today". The p-value is Diebold and Mariano\'s, for a squared '
                "error equal to that of persistence. Direction is the share of right calls.",
                _table("errors", results["errors"]),
                *(_forecasts(results, inputs) for inputs in _MODES),
                *(_losses(results, inputs) for inputs in _MODES),
            ],
        ),
        Section(
            "Variance",
            ["The next day's squared log return. Lower is better.", _table("variance", results["variance"])],
        ),
        Section(
            "Walk-forward in five folds",
            [
                f"The CNN-LSTM with the VAE, as the mean of {size['fold_seeds']} seeds.",
                _table("folds", results["folds"]),
            ],
        ),
        Section(
            "Ablation",
            [
                "The CNN-LSTM with the VAE against each other network: Welch's test over the seeds, "
                "with Holm's correction. It covers the noise of seeds on one test span, and no other span.",
                _table("ablation", results["ablation"]),
            ],
        ),
        Section(
            "Residuals",
            [
                "The CNN-LSTM with the VAE, first seed, over 30 lags. The paper finds none outside the 95% bounds.",
                _table("residuals", tests),
                *(_correlations(each, inputs) for inputs, each in residuals.items()),
            ],
        ),
        Section(
            "SHAP",
            [
                "Each series' share of the mean absolute value, through the VAE, on test days.",
                _table("shap", shares),
                *(
                    plot
                    for inputs, each in shap.items()
                    for plot in (_summary(each, inputs), _force(each, inputs, days))
                ),
            ],
        ),
    ]


def counterfactual_sections(results: Results) -> list[Section]:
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
        return Section(title, [_table(f"by_{key}", rows), _validity(rows, key)])

    return [
        Section("Setting", [*[_QUICK] * bool(size["changes"]), setting]),
        Section("Forecasts of seven days", [_table("forecasts", results["forecasts"])]),
        Section("Methods", [_table("methods", results["methods"])]),
        Section(
            "Distances",
            [
                "whybt's mean and median distance as shares of each other's. "
                "Against plain, on the samples that both solve.",
                _table("distances", results["distances"]),
            ],
        ),
        Section(
            "A harder band",
            [
                "The same, with a rise of 10% of the price itself. For Tether that is a broken peg.",
                _table("of_price", results["of_price"]),
            ],
        ),
        sweep("Horizons", "horizon"),
        Section("Coins", [_table("by_coin", results["by_coin"])]),
        sweep("Desired change", "change"),
        sweep("Band width, in deviations", "width"),
    ]


def _table(name: str, rows: Sequence[Mapping[str, Any]]) -> Block:
    return Table(name, rows, _FORMATS)


def _forecasts(results: Results, inputs: str) -> "Figure":
    days = results["test_days"]
    traces = [{"x": days, "y": results["actual"], "name": "actual", "line": {"color": "black", "width": 2}}]
    for curve, colour in zip(_curves(results, inputs), COLOURS, strict=False):
        traces.append(
            {"x": days, "y": curve["forecast"], "name": curve["model"], "line": {"color": colour, "width": 1}}
        )
    return figure(traces, y="Close", title=f"Forecasts of the first seed, from {_MODES[inputs]}")


def _losses(results: Results, inputs: str) -> "Figure":
    traces = [
        {
            "x0": 1,
            "y": curve[span],
            "name": f"{curve['model']}, {span}",
            "mode": "lines",
            "line": {"color": colour, "dash": dash},
        }
        for curve, colour in zip(_curves(results, inputs), COLOURS, strict=False)
        for span, dash in (("train", "solid"), ("validation", "dot"))
    ]
    return figure(traces, x="Epoch", y="Loss", yaxis_type="log", title=f"Training on {_MODES[inputs]}")


def _curves(results: Results, inputs: str) -> list[Mapping[str, Any]]:
    return [curve for curve in results["curves"] if curve["inputs"] == inputs]


def _correlations(found: Results, inputs: str) -> "Figure":
    bars = [{"type": "bar", "x0": 1, "y": found[name], "name": name.upper()} for name in ("acf", "pacf")]
    drawn = figure(
        bars, x="Lag in days", title=f"Residuals from {_MODES[inputs]}, with the 95% bounds", height=320
    )
    return drawn.add_hrect(-found["bound"], found["bound"], fillcolor=GREY, opacity=0.15, line_width=0)


def _summary(found: Results, inputs: str) -> "Figure":
    """A beeswarm, coloured by the rank of the series' mean scaled input."""
    values, names = np.array(found["values"]), list(found["shares"])
    ranks = np.array(found["inputs"]).argsort(axis=0).argsort(axis=0) / max(len(values) - 1, 1)
    order = np.abs(values).mean(axis=0).argsort()
    heights = order.argsort() + np.random.default_rng(0).uniform(-0.3, 0.3, values.shape)
    scale = {"title": "Input", "tickvals": [0, 1], "ticktext": ["low", "high"]}
    marker = {"color": ranks.ravel(), "colorscale": [[0, BLUE], [1, VERMILION]], "size": 4, "colorbar": scale}
    dots = {"x": values.ravel(), "y": heights.ravel(), "mode": "markers", "marker": marker, "hoverinfo": "x"}
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [names[each] for each in order],
        "zeroline": False,
    }
    return figure(
        [dots], x=f"SHAP value, as a {_unit(inputs)}", yaxis=ticks, title=f"Summary, from {_MODES[inputs]}"
    )


def _force(found: Results, inputs: str, days: Sequence[str]) -> "Figure":
    """The pushes up end at the forecast, where the pushes down begin."""
    pushes = sorted(
        zip(found["shares"], found["values"][-1], strict=True), key=lambda each: (each[1] < 0, each[1])
    )
    names, values = zip(*pushes, strict=True)
    sizes, forecast = np.abs(values), found["base_value"] + sum(values)
    starts = forecast - sum(each for each in values if each > 0) + sizes.cumsum() - sizes
    marker = {
        "color": [VERMILION if each > 0 else BLUE for each in values],
        "line": {"color": "white", "width": 2},
    }
    text = [f"{name} {value:+,.4g}" for name, value in pushes]
    bar = {
        "type": "bar",
        "orientation": "h",
        "y": [0] * len(names),
        "x": sizes,
        "base": starts,
        "marker": marker,
    }
    drawn = figure(
        [bar | {"text": text, "textposition": "inside", "hoverinfo": "text"}],
        x=f"Forecast {_unit(inputs)}",
        yaxis={"visible": False, "range": [-0.9, 0.9]},
        title=f"Forces on {days[found['days'][-1]]}, from {_MODES[inputs]}",
        height=250,
    )
    drawn.add_vline(
        found["base_value"], line_dash="dot", annotation_text="base value", annotation_position="bottom"
    )
    return drawn.add_vline(forecast, annotation_text="forecast", annotation_position="top right")


def _unit(inputs: str) -> str:
    return "price" if inputs == "levels" else "return"


def _validity(rows: Sequence[Mapping[str, Any]], key: str) -> "Figure":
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
