"""What a sweep starts from: each symbol's config and candles, and the user's code. A folder has only one of each."""

import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whybt.engine.config import Config, differences, load_config
from whybt.engine.history import DEFAULT_SYMBOL, History
from whybt.engine.symbols import Data, split
from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.market.times import parse_period
from whybt.paths import user_path
from whybt.plugins import STORED, resolve
from whybt.research.sweeps.live_code import fingerprint
from whybt.research.sweeps.own_code import Files, import_paths, model_files, model_texts, own_files
from whybt.research.sweeps.space import written
from whybt.research.sweeps.store import Folder, Store, holds_sweep, reading
from whybt.signals.provider import Provider
from whybt.signals.remembered import digest

if TYPE_CHECKING:
    import pandas as pd

Load = Callable[[Config, "pd.DataFrame | None"], History]
# The settings in which a row differs from its base config, in order, each with its value as text.
Changes = Sequence[tuple[str, str]]

# Paths may move, as the files' content is compared instead. The other sections change no result.
_NOT_COMPARED = re.compile(r"data\.(file|onchain|tables\.\w+\.file)|(explain|paper|plugins|symbols)\..*")
_ELSEWHERE = "Its rows would not be comparable with new ones. Use another --out."


class Sources:
    """`configs` has each symbol's config before anything is varied. Each symbol gets the whole of account.cash."""

    def __init__(
        self,
        base: Config,
        data: Data,
        symbols: list[Any] | None,
        load: Load,
        folder: Folder,
        provider: Provider | None,
    ) -> None:
        self._load, self._folder, self.provider = load, folder, provider
        self._frames: dict[str, pd.DataFrame | None] = {}
        self._histories: dict[str, History] = {}
        self._files: dict[object, Files] = {}
        self._digests: dict[str, str] = {}
        self._admitted: set[str] = set()
        self.configs: dict[str, Config] = {}
        self.base = base = _with_absolute_paths(base)
        if symbols and (data is not None or base.data.file or base.symbols):
            raise InputError(
                "data.symbol can be varied only for downloads. Give each symbol's file with --data."
            )
        parts = [(load_config(base, {"data.symbol": each}), None) for each in symbols or ()]
        for config, frame in parts or split(base, data):
            symbol, history = config.data.symbol or DEFAULT_SYMBOL, None
            if frame is not None or config.data.file:
                history = load(config, frame)
                symbol = history.symbol
                self._histories[_name(symbol, config, [])] = history
            own = base.symbols.get(symbol)
            settings = {"data.symbol": symbol, "account.cash": (own and own.cash) or base.account.cash}
            self.configs[symbol], self._frames[symbol] = load_config(config, settings), frame

    def history(self, symbol: str, config: Config, changes: Changes) -> tuple[str, History]:
        """A row's candles and their name. A download is made once, so that later candles change nothing."""
        if (name := _name(symbol, config, changes)) not in self._histories:
            frame, kept = self._frames[symbol], None
            if frame is None and not config.data.file and holds_sweep(self._folder):
                with reading(self._folder) as store:
                    kept = store.history(name)
            self._histories[name] = kept or self._load(config, frame)
        return name, self._histories[name]

    def files(self, config: Config) -> Files:
        if (key := frozenset(model_texts(config))) not in self._files:
            self._files[key] = own_files(config)
            self._digests |= _digests(config, self._files[key], self.provider)
        return self._files[key]

    def admit(self, store: Store) -> None:
        """Keep all that was read so far, unless the folder has something else under the same name."""
        facts = store.facts()
        configs = {"config": load_config(self.base, {"data.symbol": None})}
        configs |= {f"config {symbol}": each for symbol, each in self.configs.items()}
        for name, config in configs.items():
            if name in facts and name not in self._admitted:
                self._refuse_other(Config.model_validate(facts[name], context=STORED), config)
            store.note(name, config.model_dump(mode="json"))
            self._admitted.add(name)
        for name, history in self._histories.items():
            if name in self._admitted:
                continue
            if not (kept := store.history(name)):
                store.keep_history(name, history)
            elif self._digest(kept) != self._digest(history):
                raise InputError(
                    f"The sweep in {self._folder} was made on other data for {history.symbol} "
                    f"({len(kept.candles):,} candles from {kept.source}). {_ELSEWHERE}"
                )
            if history.synthetic:
                store.note("synthetic", True)
            self._admitted.add(name)
        # Code that has given no result yet may be mended.
        edited = _edited(self._digests, facts)
        if edited and any(each.status in ("done", "stale") for each in store.trials()):
            raise InputError(f"{edited} has changed since the sweep in {self._folder} used it. {_ELSEWHERE}")
        store.note("code", facts.get("code", {}) | self._digests)

    def _refuse_other(self, kept: Config, config: Config) -> None:
        for key, (theirs, ours) in differences(kept, config).items():
            if not _NOT_COMPARED.fullmatch(key) or (key == "data.onchain" and None in (theirs, ours)):
                raise InputError(
                    f"The sweep in {self._folder} has another base config: {key} is {written(theirs)} there, and "
                    f"{written(ours)} here. Use another --out, or try the new value with --vary."
                )

    def _digest(self, history: History) -> str:
        """Candles that were added after the end change nothing."""
        end, candles = self.base.data.end, history.candles
        candles = candles.known_at(parse_period(end).end) if end else candles
        return digest([*candles.arrays, candles.outside and candles.outside.names])


def refuse_edited_code(config: Config, facts: Mapping[str, Any], provider: Provider | None = None) -> None:
    if edited := _edited(_digests(config, own_files(config), provider), facts):
        raise InputError(
            f"{edited} has changed since the sweep, so a rerun would not be this row. Restore it."
        )


def _digests(config: Config, files: Files, provider: Provider | None) -> dict[str, str]:
    live = {path: resolve(path) for path in import_paths(config) if path.startswith("__main__:")}
    live |= {"The provider's code": provider} if provider else {}
    digests = {name: sha256(content).hexdigest() for name, content in files.items()}
    return digests | {name: fingerprint(each) for name, each in live.items()}


def _edited(digests: Mapping[str, str], facts: Mapping[str, Any]) -> str | None:
    kept = facts.get("code", {})
    return next((Path(name).name for name, each in digests.items() if kept.get(name, each) != each), None)


def _name(symbol: str, config: Config, changes: Changes) -> str:
    varied = [each for each in changes if each[0].startswith("data.")]
    return compact_json([symbol, varied, list(config.data.outside)])


def _with_absolute_paths(config: Config) -> Config:
    """Workers and reruns may start in another folder."""
    paths = {"plugins.folder": config.plugins.folder or ".", **model_files(config)}
    return load_config(config, {key: str(user_path(each).resolve()) for key, each in paths.items()})
