"""Which file of candles stands for each coin, and which goes with each Coin Metrics file."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whybt.engine.config import Config, load_config
from whybt.engine.history import History, load_history
from whybt.errors import InputError
from whybt.market.files.sources import find_files
from whybt.market.files.symbols import symbol_in
from whybt.market.joining import joined, read_timeline
from whybt.market.outside import ONCHAIN

# Sites name their files in words. Longer names come first.
_TICKERS = {
    **{"bitcoin cash": "BCH", "bitcoin sv": "BSV", "bitcoin gold": "BTG", "wrapped bitcoin": "WBTC"},
    **{"ethereum classic": "ETC", "bitcoin": "BTC", "ethereum": "ETH", "litecoin": "LTC", "cardano": "ADA"},
    "dogecoin": "DOGE",
}
_NOT_COINS = (
    r"\b(coin(marketcap| ?metrics)?|investing|yahoo|kaggle|daily|historical|data|prices?|onchain|\d\w*)\b"
)


class Coin(NamedTuple):
    """`metrics` is the name of its Coin Metrics file, if it has one."""

    name: str
    history: History
    metrics: str | None = None


def coin_in(file: str) -> str:
    if symbol := symbol_in(Path(file).name):
        return symbol.partition("/")[0]
    words = " ".join(re.findall(r"[a-z0-9]+", Path(file).name.lower().partition(".")[0]))
    named = (
        ticker for name, ticker in _TICKERS.items() if re.search(rf"\b{name.replace(' ', ' ?')}\b", words)
    )
    return next(named, "-".join(re.sub(_NOT_COINS, "", words).split() or [words]).upper())


def find_coins(config: Config, data: Sequence[str], onchain: Sequence[str]) -> tuple[list[Coin], list[str]]:
    """One series for each coin, then one for each file of metrics, and notes on the choice."""
    series: dict[str, list[History]] = {}
    for file in _files(data):
        settings = load_config(config, {"data.file": file}).data
        series.setdefault(coin_in(file), []).append(load_history(settings))
    coins, notes = [], []
    for name, histories in sorted(series.items()):
        # Files at the timeframe itself come first, so that finer ones given for on-chain data change nothing here.
        chosen = max(histories, key=lambda each: (not _was_resampled(each), each.candles.last_close_time))
        for other in histories:
            _check_same_coin(name, chosen, other)
        coins.append(Coin(name, chosen))
        if len(histories) > 1:
            notes.append(f"{name} has {len(histories)} files. Its market features are from {chosen.source}.")
    files = _files(onchain)
    for file in files:
        name = coin_in(file)
        if name not in series:
            raise InputError(
                f"{Path(file).name} is taken for the metrics of {name}, and there are candles only of "
                f"{', '.join(sorted(series))}. Name it by the coin's ticker, or add those candles."
            )
        alone = list(map(coin_in, files)).count(name) == 1
        label = f"{name if alone else Path(file).stem} on-chain"
        coins.append(Coin(label, _with_metrics(config, file, series[name]), Path(file).name))
    return coins, notes


def _with_metrics(config: Config, file: str, histories: list[History]) -> History:
    """The candles that overlap the metrics most, cut to where they do."""
    settings = load_config(config, {"data.onchain": file}).data
    published = read_timeline(ONCHAIN, settings.outside[ONCHAIN], settings.date_order).published

    def overlap(history: History) -> slice:
        return slice(*history.candles.close_time.searchsorted([published[0], published[-1] + 1]).tolist())

    best = max(histories, key=lambda each: len(each.candles[overlap(each)]))
    return replace(best, candles=joined(best.candles, settings)[0][overlap(best)])


def _check_same_coin(name: str, first: History, second: History) -> None:
    _, ours, theirs = np.intersect1d(first.candles.time, second.candles.time, return_indices=True)
    if (
        ours.size
        and np.median(np.abs(np.log(first.candles.close[ours] / second.candles.close[theirs]))) > 0.1
    ):
        raise InputError(
            f"{first.source} and {second.source} are both taken for {name}, and their closes disagree. "
            "Name each file by its pair, like ETHUSDT.csv, and give a coin in one quote currency."
        )


def _was_resampled(history: History) -> bool:
    return any(note.startswith("Resampled") for note in history.notes)


def _files(sources: Sequence[str]) -> list[str]:
    # A member of an archive is named ARCHIVE/MEMBER, and is read through its archive.
    names = (re.sub(r"(?i)(?<=\.zip)/.*", "", file.name) for source in sources for file in find_files(source))
    return list(dict.fromkeys(names))
