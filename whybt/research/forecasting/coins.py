"""The counterfactual paper's data: 18 coins, split 70:15:15 in time and min-max scaled."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError
from whybt.explainers.counterfactuals.possible import CLOSE
from whybt.market.files.symbols import symbol_in
from whybt.market.times import DAY, Period, parse_period
from whybt.research.forecasting.windows import Windows, daily_candles, ohlcv
from whybt.signals.neural.fitting import Lesson, Pairs
from whybt.signals.neural.scaling import Scaling

COINS = "BTC ETH BNB ADA SOL XRP DOGE LTC DOT UNI LINK BCH MATIC TRX AVAX USDT ATOM XLM".split()  # noqa: SIM905
PERIOD = Period(parse_period("2020-09-22").start, parse_period("2024-03-12").end)
TRAIN, VALIDATION, TEST = (0.0, 0.7), (0.7, 0.85), (0.85, 1.0)

_FEWEST_DAYS = 400


@dataclass(frozen=True, eq=False)
class Coin:
    """`values` holds OHLCV in prices. `scaling` was fitted on the training split alone."""

    name: str
    values: Floats
    scaling: Scaling

    def windows(self, split: tuple[float, float], horizon: int, stride: int) -> Windows:
        start, stop = (round(share * len(self.values)) for share in split)
        return Windows.of(self.values, start, stop, horizon, stride)

    @property
    def mean_move(self) -> float:
        """The mean absolute change of the close from one training day to the next."""
        return float(np.abs(np.diff(self.values[: round(TRAIN[1] * len(self.values)), CLOSE])).mean())

    def scaled(self, windows: Windows) -> Pairs:
        centre, spread = self.scaling.centre, self.scaling.spread
        return Pairs((windows.history - centre) / spread, (windows.future - centre[CLOSE]) / spread[CLOSE])


def read_coins(folder: Path) -> list[Coin]:
    """Those of the paper's coins that have a file in `folder` whose name holds their pair."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Name one with a file for each coin, such as BTC_USDT-1d.csv."
        )
    files: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        name = (symbol_in(file.name) or "").partition("/")[0]
        if name in files:
            raise InputError(f"{files[name].name} and {file.name} both hold {name}. Keep one in {folder}.")
        if name in COINS and not file.name.startswith("."):
            files[name] = file
    if not files:
        raise InputError(f"No file in {folder} is named for a coin of the paper, such as BTC_USDT-1d.csv.")
    return [_coin(name, files[name]) for name in COINS if name in files]


def _coin(name: str, file: Path) -> Coin:
    candles = daily_candles(file)
    values = ohlcv(candles[candles.decided_in(Period(PERIOD.start + DAY, PERIOD.end + DAY))])
    if len(values) < _FEWEST_DAYS:
        raise InputError(
            f"{file.name} has {len(values)} days from 2020-09-22 to 2024-03-12, the paper's period, and "
            f"{_FEWEST_DAYS} are needed. Use a file that covers it."
        )
    return Coin(name, values, Scaling.min_max(values[: round(TRAIN[1] * len(values))]))


def pooled_lesson(coins: Sequence[Coin], horizon: int, stride: int) -> Lesson:
    """One network learns from all coins, each on its own scale."""
    spans = [
        [coin.scaled(coin.windows(split, horizon, stride)) for coin in coins] for split in (TRAIN, VALIDATION)
    ]
    train, validation = (Pairs(*map(np.concatenate, zip(*span, strict=True))) for span in spans)
    return Lesson(train, validation, Scaling.none(), Scaling.none(), "mae")
