"""Your own feature, provider and explainer. own_plugin.toml names them by import path."""

from pathlib import Path

import numpy as np

import whybt


@whybt.feature(group="Candle shape", window=1)
def body(candles):
    """The move from open to close."""
    return candles.close / candles.open - 1


class Line(whybt.Model):
    def __init__(self, slope):
        self.slope = slope

    def score(self, inputs):
        return self.slope * inputs[:, 0]


class LeastSquares(whybt.Provider):
    features, unit = (body,), "return"

    def __init__(self, shrink=1.0):
        self.shrink = shrink

    def fit(self, training):
        known = training.both
        return Line(self.shrink * np.polyfit(known.inputs[:, 0], known.returns[:, 0], 1)[0])


def volume_rank(moment):
    volume = moment.candles.volume
    return {"above_share_of_last_100": (volume[-100:] < volume[-1]).mean()}


if __name__ == "__main__":
    config = Path(__file__).with_suffix(".toml")
    print(whybt.backtest(config, data=whybt.demo_candles(), start="2006-06").explain(1))
