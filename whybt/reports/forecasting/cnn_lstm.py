"""The page of `whybt reproduce cnn-lstm`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from whybt.reports.forecasting.blocks import Results, setting_section, table
from whybt.reports.pages import BLUE, COLOURS, GREY, VERMILION, Section, figure
from whybt.research.forecasting import claims

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


_MODES = {"levels": "min-max levels", "relative": "windows relative to their last close"}


def sections(results: Results) -> list[Section]:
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
        setting_section(results, setting),
        Section("Unit roots", ["The augmented Dickey-Fuller test.", table("adf", results["adf"])]),
        Section(
            "Errors on the next close",
            [
                'Persistence is "tomorrow equals today". The p-value is Diebold and Mariano\'s, for a squared '
                "error equal to that of persistence. Direction is the share of right calls.",
                table("errors", results["errors"]),
                *(_forecasts(results, inputs) for inputs in _MODES),
                *(_losses(results, inputs) for inputs in _MODES),
            ],
        ),
        Section(
            "Variance",
            ["The next day's squared log return. Lower is better.", table("variance", results["variance"])],
        ),
        Section(
            "Walk-forward in five folds",
            [
                f"The CNN-LSTM with the VAE, as the mean of {size['fold_seeds']} seeds.",
                table("folds", results["folds"]),
            ],
        ),
        Section(
            "Ablation",
            [
                "The CNN-LSTM with the VAE against each other network: Welch's test over the seeds, "
                "with Holm's correction. It covers the noise of seeds on one test span, and no other span.",
                table("ablation", results["ablation"]),
            ],
        ),
        Section(
            "Residuals",
            [
                "The CNN-LSTM with the VAE, first seed, over 30 lags. The paper finds none outside the 95% bounds.",
                table("residuals", tests),
                *(_correlations(each, inputs) for inputs, each in residuals.items()),
            ],
        ),
        Section(
            "SHAP",
            [
                "Each series' share of the mean absolute value, through the VAE, on test days.",
                table("shap", shares),
                *(
                    plot
                    for inputs, each in shap.items()
                    for plot in (_summary(each, inputs), _force(each, inputs, days))
                ),
            ],
        ),
    ]


def _forecasts(results: Results, inputs: str) -> Figure:
    days = results["test_days"]
    traces = [{"x": days, "y": results["actual"], "name": "actual", "line": {"color": "black", "width": 2}}]
    for curve, colour in zip(_curves(results, inputs), COLOURS, strict=False):
        traces.append(
            {"x": days, "y": curve["forecast"], "name": curve["model"], "line": {"color": colour, "width": 1}}
        )
    return figure(traces, y="Close", title=f"Forecasts of the first seed, from {_MODES[inputs]}")


def _losses(results: Results, inputs: str) -> Figure:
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


def _correlations(found: Results, inputs: str) -> Figure:
    bars = [{"type": "bar", "x0": 1, "y": found[name], "name": name.upper()} for name in ("acf", "pacf")]
    drawn = figure(
        bars, x="Lag in days", title=f"Residuals from {_MODES[inputs]}, with the 95% bounds", height=320
    )
    return drawn.add_hrect(-found["bound"], found["bound"], fillcolor=GREY, opacity=0.15, line_width=0)


def _summary(found: Results, inputs: str) -> Figure:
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


def _force(found: Results, inputs: str, days: Sequence[str]) -> Figure:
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
