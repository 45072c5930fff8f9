"""The config: a TOML file and overrides, checked against each part's settings."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from whybt.brokers.settings import PaperSettings
from whybt.errors import InputError, suggest
from whybt.explainers.hooks import ExplainSettings
from whybt.market.costs import AccountSettings
from whybt.market.settings import DataSettings
from whybt.market.times import iso, timeframe_name
from whybt.paths import user_path
from whybt.settings import Settings
from whybt.signals.causal_filter import CausalFilter
from whybt.signals.search import AlphaSearch
from whybt.signals.settings import ModelSettings
from whybt.signals.walk_forward import Schedule
from whybt.strategies.guards import GuardSettings


class Config(Settings):
    """All settings. The defaults are the Open-filter strategy."""

    data: DataSettings = Field(default_factory=DataSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    walk_forward: Schedule = Field(default_factory=Schedule)
    search: AlphaSearch = Field(default_factory=AlphaSearch)
    filter: CausalFilter = Field(default_factory=CausalFilter)
    account: AccountSettings = Field(default_factory=AccountSettings)
    guards: GuardSettings = Field(default_factory=GuardSettings)
    explain: ExplainSettings = Field(default_factory=ExplainSettings)
    paper: PaperSettings = Field(default_factory=PaperSettings)

    @model_validator(mode="after")
    def _filter_can_open(self) -> Self:
        if absent := self.filter.sources - set(self.model.build().features.names):
            raise InputError(
                f"filter.edges asks for {min(absent)}, which is not a feature of this model. "
                "Add it to model.features, or set filter.edges = [] for no filter."
            )
        return self


SECTIONS: dict[str, Any] = {name: field.annotation for name, field in Config.model_fields.items()}
Overrides = Iterable[str] | Mapping[str, Any]
ConfigSource = Config | str | os.PathLike[str] | None


def load_config(source: ConfigSource = None, *overrides: Overrides) -> Config:
    """Read a config, and apply overrides such as "account.fee=0" or {"account.fee": 0}."""
    if not isinstance(source, Config | str | os.PathLike | None):
        raise InputError("A config is a TOML file or a whybt.Config. Give other settings as overrides.")
    document = source.model_dump() if isinstance(source, Config) else _read(Path(source)) if source else {}
    for key, value in chain.from_iterable(map(_assignments, overrides)):
        section, dot, name = key.partition(".")
        if dot and isinstance(document.setdefault(section, {}), dict):
            document[section][name] = value
        else:
            document[section] = value
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise InputError("\n".join(map(_describe, error.errors()))) from None


def with_series(config: Config, symbol: str, timeframe: int, start: int) -> Config:
    """`config` with the symbol, timeframe and first open time that its data resolved to."""
    named = {"symbol": symbol, "timeframe": timeframe_name(timeframe), "history_start": iso(start)}
    return load_config(config, {"data": named})


def differences(first: Config, second: Config) -> dict[str, tuple[Any, Any]]:
    """Both values of each setting that differs."""
    others = second.model_dump()
    return {
        f"{section}.{key}": (value, others[section][key])
        for section, values in first.model_dump().items()
        for key, value in values.items()
        if value != others[section][key]
    }


def _read(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. whybt init writes ready ones."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"The config {path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "" if path.suffix == ".toml" else " Candles go after --data."
        raise InputError(f"The config {path} is not valid TOML: {error}.{hint}") from None
    data = document.get("data")
    if isinstance(data, dict) and isinstance(data.get("file"), str):
        data["file"] = str(path.parent / user_path(data["file"]))
    return document


def _assignments(overrides: Overrides) -> Iterator[tuple[str, Any]]:
    if not isinstance(overrides, Mapping):
        yield from map(_parse_override, [overrides] if isinstance(overrides, str) else overrides)
        return
    for key, value in overrides.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"--set {text} has no value. Write it like --set account.fee=0.0006.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        # Shells strip quotes, so text and lists of text usually arrive bare.
        return key, value.removeprefix("[").removesuffix("]")


def _describe(error: ErrorDetails) -> str:
    place = [str(part) for part in error["loc"][:2]]
    key, value = ".".join(place), error["input"]
    match error["type"]:
        case "extra_forbidden" if len(place) == 1 and isinstance(value, dict):
            return f"[{key}] is not a section. {suggest(key, SECTIONS)}"
        case "extra_forbidden" if re.search("key|secret", place[-1], re.IGNORECASE):
            return f"{key} is not a setting. Keys come from the environment only, such as WHYBT_TESTNET_KEY."
        case "extra_forbidden":
            return f"{key} is not a setting. {_nearest_setting(place)}"
        case "model_type":
            return f"{key} is a section, not a setting. It holds {', '.join(SECTIONS[key].model_fields)}."
        case "literal_error":
            return f"{key}: {value!r} is not allowed. {suggest(value, _choices(*place))}"
        case "value_error":
            return f"{key}: {error['ctx']['error']}".removeprefix(": ")
        case "tuple_type":
            return f"{key}: {value!r} should be a list of names."
    return f"{key}: {value!r} {error['msg'].removeprefix('Input ')}."


def _nearest_setting(place: list[str]) -> str:
    """A right name in the wrong section is the likeliest slip, and then a misspelt one."""
    homes = {name: section for section, settings in SECTIONS.items() for name in settings.model_fields}
    name = place[-1].casefold()
    if name in homes:
        return f"Did you mean '{homes[name]}.{name}'?"
    if len(place) == 2:
        return suggest(name, SECTIONS[place[0]].model_fields)
    return suggest(name, [f"{section}.{setting}" for setting, section in homes.items()])


def _choices(section: str, name: str) -> list[str]:
    options = get_args(SECTIONS[section].model_fields[name].annotation)
    return [
        choice for option in options for choice in get_args(option) or [option] if isinstance(choice, str)
    ]
