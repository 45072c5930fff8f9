"""The config: a TOML file and overrides, checked against each part's settings."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from textwrap import shorten
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from whybt.brokers.settings import PaperSettings
from whybt.engine.complaints import describe
from whybt.engine.path_settings import path_settings
from whybt.errors import InputError
from whybt.explainers.hooks import ExplainSettings
from whybt.ledger.records import Market
from whybt.market.costs import AccountSettings
from whybt.market.settings import DataSettings, Symbol, When
from whybt.market.times import iso, timeframe_name
from whybt.paths import user_path
from whybt.plugins import STORED
from whybt.settings import FilePath, Names, Settings
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.schedule import Schedule
from whybt.signals.settings import AnyProvider, CausalSettings, NotearsSettings, settings_class
from whybt.signals.thresholds import RuleSettings
from whybt.strategies.guards import GuardSettings
from whybt.strategies.sizing import Sizing
from whybt.strategies.stops import StopSettings


class PluginSettings(Settings):
    """Your own code. Providers and features are named under [model]."""

    explainers: Names = ()
    """Functions that run on each trade beside the built-in explainers, as module:name or by entry point."""

    folder: FilePath | None = None
    """Where modules are looked for, after the installed ones. Unset: this config's folder."""


class SymbolSettings(Settings):
    """What one of several symbols has for itself. Each unset one is as under [data] and [account]."""

    cash: float | None = Field(default=None, gt=0)
    """Its budget. Unset: an equal share of what the other budgets leave of account.cash."""

    file: FilePath | None = None
    onchain: FilePath | None = None
    history_start: When | None = None
    lot_step: float | None = None
    min_order: float | None = None


class Config(Settings):
    """All settings. The defaults are the Open-filter strategy."""

    data: DataSettings = Field(default_factory=DataSettings)
    model: AnyProvider = Field(default_factory=NotearsSettings)
    walk_forward: Schedule = Field(default_factory=Schedule)
    filter: CausalFilter = Field(default_factory=CausalFilter)
    rule: RuleSettings = Field(default_factory=RuleSettings)
    sizing: Sizing = Field(default_factory=Sizing)
    stops: StopSettings = Field(default_factory=StopSettings)
    guards: GuardSettings = Field(default_factory=GuardSettings)
    account: AccountSettings = Field(default_factory=AccountSettings)
    explain: ExplainSettings = Field(default_factory=ExplainSettings)
    plugins: PluginSettings = Field(default_factory=PluginSettings)
    paper: PaperSettings = Field(default_factory=PaperSettings)
    symbols: dict[Symbol, SymbolSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _filter_can_open_and_close(self) -> Self:
        causal = self.filter.graph or self.model
        if not isinstance(causal, CausalSettings):
            return self
        self.filter.check_sources(causal.edge_names, "filter.graph" if self.filter.graph else "model")
        if (
            isinstance(causal, NotearsSettings)
            and causal.solver == "causalnex"
            and not self.filter.edge_threshold
        ):
            raise InputError(
                "CausalNex never gives an exact zero, so every edge would exist. "
                "Set filter.edge_threshold; the paper does not state its own."
            )
        return self


Overrides = Iterable[str] | Mapping[str, Any]
ConfigSource = Config | str | os.PathLike[str] | None


def load_config(source: ConfigSource = None, *overrides: Overrides) -> Config:
    """Read a config, and apply overrides such as "account.fee=0" or {"account.fee": 0}."""
    if not isinstance(source, Config | str | os.PathLike | None):
        raise InputError("A config is a TOML file or a whybt.Config. Give other settings as overrides.")
    document = (
        source.model_dump() if isinstance(source, Config) else _read(user_path(source)) if source else {}
    )
    assignments = list(chain.from_iterable(map(_assignments, overrides)))
    for key, value in assignments:
        owner, name = (document.get("filter"), "graph") if key.startswith("filter.") else (document, "model")
        changes_provider = key in ("model.provider", "filter.graph.provider") and isinstance(owner, dict)
        if owner and changes_provider and isinstance(section := owner.get(name), dict):
            owner[name] = _without_defaults(section, value)
    for key, value in assignments:
        _assign(document, key.split("."), value)
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise InputError("\n".join(describe(each, Config, document) for each in error.errors())) from None


def stored_config(market: Market) -> Config:
    return Config.model_validate(json.loads(market.settings), context=STORED)


def names_modules(document: Mapping[str, Any]) -> bool:
    """Whether a config has an import path, module:name."""
    return bool(re.search(r"\w:\w", str([document.get(each) for each in ("model", "filter", "plugins")])))


def with_series(config: Config, symbol: str, timeframe: int, start: int) -> Config:
    """`config` with the symbol, timeframe and first open time that its data resolved to."""
    named = {"symbol": symbol, "timeframe": timeframe_name(timeframe), "history_start": iso(start)}
    return load_config(config, {"data": named})


def paths_of(config: Config) -> dict[str, str]:
    """Each setting that is a path, and is set."""
    return {key: table[name] for key, table, name in path_settings(Config, config.model_dump())}


def as_stored(config: Config) -> Config:
    """Of paths only the files' names are kept, since runs are shared."""
    names = {key: Path(path).name for key, path in paths_of(config).items()}
    return load_config(config, names | {"plugins.folder": None})


def differences(first: Config, second: Config) -> dict[str, tuple[Any, Any]]:
    """Both values of each setting that differs."""
    ours, theirs = (dict(_assignments(each.model_dump())) for each in (first, second))
    return {
        key: (ours.get(key), theirs.get(key)) for key in ours | theirs if ours.get(key) != theirs.get(key)
    }


def _read(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        beside = shorten(", ".join(sorted(map(str, path.parent.glob("*.toml")))), 300)
        remedy = f"Configs nearby: {beside}." if beside else "whybt init writes ready ones."
        raise InputError(f"Cannot read the config {path}: {error.strerror}. {remedy}") from None
    except UnicodeDecodeError:
        raise InputError(f"The config {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "" if path.suffix == ".toml" else " Candles go after --data."
        raise InputError(f"The config {path} is not valid TOML: {error}.{hint}") from None
    if names_modules(document) and isinstance(document.setdefault("plugins", {}), dict):
        document["plugins"].setdefault("folder", ".")
    for _, table, name in path_settings(Config, document):
        table[name] = str(path.parent / user_path(table[name]))
    return document


def _without_defaults(section: dict[str, Any], provider: object) -> dict[str, Any]:
    """When the provider changes, the old one's defaults go with it. What the user chose stays."""
    if section.get("provider", "notears_linear") == provider:
        return section
    fields = settings_class(section).model_fields
    defaults = {
        key: to_jsonable_python(each.get_default(call_default_factory=True))
        for key, each in fields.items()
        if not each.is_required()
    }
    return {key: value for key, value in section.items() if to_jsonable_python(value) != defaults.get(key)}


def _assign(place: Any, path: list[str], value: object) -> None:
    name, *rest = path
    if isinstance(place, list) and not (name.isdigit() and int(name) < len(place)):
        raise InputError(f"{name!r} is not a place in a list of {len(place)}. Count from 0.")
    key: Any = int(name) if isinstance(place, list) else name
    if rest:
        inner = place[key] if isinstance(place, list) else place.get(key)
        place[key] = (
            list(inner) if isinstance(inner, list | tuple) else inner if isinstance(inner, dict) else {}
        )
        _assign(place[key], rest, value)
    else:
        place[key] = value


def _assignments(overrides: Overrides) -> Iterator[tuple[str, Any]]:
    if not isinstance(overrides, Mapping):
        yield from map(_parse_override, [overrides] if isinstance(overrides, str) else overrides)
        return
    for key, value in overrides.items():
        # An empty table sets nothing, but a symbol needs no settings of its own.
        if isinstance(value, Mapping) and (value or not key.startswith("symbols.")):
            yield from _assignments({f"{key}.{name}": inner for name, inner in value.items()})
        else:
            yield key, dict(value) if isinstance(value, Mapping) else value


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"--set {text} has no value. Write it like --set account.fee=0.0006.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        # Shells strip quotes, so text and lists of text usually arrive bare.
        return key, value.removeprefix("[").removesuffix("]")
