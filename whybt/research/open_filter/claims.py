"""What "Causal-Structure-Based Cryptocurrency Price Direction Prediction Model" chose and reports.

Its figures are for Binance's BTC/USDT 4 h candles, and are fractions here.
"""

from whybt.research.monthly import CLASSIFICATION

TITLE = "Causal-Structure-Based Cryptocurrency Price Direction Prediction Model"
SYMBOL, TIMEFRAME = "BTC/USDT", "4h"
EXPLORED, TESTED = ("2020-10", "2024-09"), ("2024-10", "2025-09")
WINDOW, EDGE, LOOKBACK = 15, "Open", 18
# The last fee is that of every table but the second.
FEES = {"fee_0": 0.0, "fee_0.06": 0.0006, "fee_0.08": 0.0008, "fee_0.1": 0.001}

Figures = dict[str, float]


def _named(names: tuple[str, ...], *values: float) -> Figures:
    return dict(zip(names, values, strict=True))


def _window(*values: float) -> Figures:
    return _named((*FEES, "win_rate", "round_trips", *CLASSIFICATION), *values)


def _strategy(*values: float) -> Figures:
    return _named(("months", "win_rate", "mean_return", "round_trips", *CLASSIFICATION), *values)


# Tables 2 and 3.
WINDOWS = {
    12: _window(0.0430, 0.0179, 0.0097, 0.0015, 0.5000, 19.67, 0.526, 0.566, 0.582, 0.518),
    15: _window(0.0469, 0.0207, 0.0121, 0.0036, 0.4167, 20.21, 0.526, 0.561, 0.581, 0.521),
    18: _window(0.0359, 0.0091, 0.0003, -0.0084, 0.3958, 20.90, 0.526, 0.553, 0.559, 0.512),
    21: _window(0.0417, 0.0128, 0.0034, -0.0059, 0.4375, 22.33, 0.526, 0.566, 0.541, 0.509),
    24: _window(0.0438, 0.0137, 0.0039, -0.0058, 0.3958, 23.54, 0.528, 0.540, 0.528, 0.509),
    27: _window(0.0319, -0.0001, -0.0104, -0.0207, 0.3958, 25.38, 0.526, 0.545, 0.535, 0.518),
    30: _window(0.0347, 0.0012, -0.0097, -0.0204, 0.4375, 26.52, 0.528, 0.549, 0.544, 0.527),
}
# Tables 4 and 5.
EXPLORING = {
    "unfiltered": _strategy(48, 0.4167, 0.0036, 20.21, 0.526, 0.561, 0.581, 0.521),
    "filtered": _strategy(27, 0.5926, 0.0334, 21.48, 0.527, 0.576, 0.579, 0.524),
    "lstm": _strategy(48, 0.3333, -0.0286, 24.48, 0.499, 0.519, 0.512, 0.506),
}
# Tables 6 and 7, and the paragraph after them.
HOLDING = 0.0557
TESTING = {
    "unfiltered": _strategy(12, 0.4167, -0.0072, 26.25, 0.521, 0.527, 0.646, 0.576)
    | {"buy_and_hold": HOLDING},
    "filtered": _strategy(4, 1.0, 0.1035, 29.50, 0.526, 0.533, 0.652, 0.582) | {"buy_and_hold": 0.1593},
    "lstm": _strategy(12, 0.4167, -0.0320, 28.17, 0.490, 0.503, 0.505, 0.498) | {"buy_and_hold": HOLDING},
    "holding": {"months": 12, "win_rate": 0.6667, "mean_return": HOLDING, "buy_and_hold": HOLDING},
}
# Sections 3.3 and 4.2. The other edges are only in the paper's supplement.
EDGES: dict[str, Figures] = {
    "Open": {"months": 27, "win_rate": 0.5926, "mean_return": 0.0334},
    "EMA_200": {"months": 2, "positive": 2, "negative": 0, "mean_return": 0.0501},
    "RSI_7": {"months": 46, "positive": 0, "negative": 46},
}
# Figure 6: the four best exploratory months.
BEST_RETURNS = (0.2728, 0.2296, 0.1965, 0.1897)
