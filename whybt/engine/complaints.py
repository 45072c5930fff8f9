"""Pydantic's errors on a config, as sentences that name the setting and the remedy."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from pydantic_core import ErrorDetails

from whybt.errors import suggest
from whybt.settings import Settings
from whybt.signals.settings import ProviderSettings, settings_class


def describe(error: ErrorDetails, root: type[Settings], document: dict[str, Any]) -> str:
    place = [part for part in error["loc"] if part != "[key]"]
    # An item of a list of names is told by its value.
    place = place[:-1] if len(place) > 1 and isinstance(place[-1], int) else place
    key, value = ".".join(map(str, place)), error["input"]
    match error["type"]:
        case "extra_forbidden" if len(place) == 1 and isinstance(value, dict):
            return f"[{key}] is not a section. {suggest(key, root.model_fields)}"
        case "extra_forbidden" if re.search("key|secret", str(place[-1]), re.IGNORECASE):
            return f"{key} is not a setting. Keys come from the environment only, such as WHYBT_TESTNET_KEY."
        case "extra_forbidden":
            return f"{key} is not a setting. {_nearest_setting(root, document, place)}"
        case "missing":
            return f"{key} must be set."
        case "model_type":
            holds = ", ".join(_class_at(root, document, place).model_fields)
            return f"{key} is a section, not a setting. It holds {holds}."
        case "literal_error":
            annotation = _class_at(root, document, place[:-1]).model_fields[str(place[-1])].annotation
            return f"{key}: {value!r} is not allowed. {suggest(value, leaves(annotation, str))}"
        case "value_error":
            return f"{key}: {error['ctx']['error']}".removeprefix(": ")
        case "bool_type":
            return f"{key}: {value!r} should be true or false, in lower case and without quotes."
        case "float_type" | "int_type" if isinstance(value, str):
            example = "12" if error["type"] == "int_type" else "0.001 or 2500"
            return f"{key}: {value!r} is not a number. Write it like {example}, without quotes, commas or %."
        case "tuple_type":
            return (
                f"{key}: {value!r} should be a list{' of names' * (place[-1] not in ('members', 'weights'))}."
            )
    return f"{key}: {value!r} {error['msg'].removeprefix('Input ')}."


def _nearest_setting(root: type[Settings], document: dict[str, Any], place: Sequence[str | int]) -> str:
    """A right name in the wrong section is the likeliest slip, and then a misspelt one."""
    sections = [name for name in root.model_fields if name != "symbols"]
    homes = {name: each for each in sections for name in _class_at(root, document, [each]).model_fields}
    name, owner = str(place[-1]).casefold(), _class_at(root, document, place[:-1])
    if name in homes and len(place) < 3:
        return f"Did you mean '{homes[name]}.{name}'?"
    if len(place) == 1:
        return suggest(name, [f"{section}.{setting}" for setting, section in homes.items()])
    of_provider = "Each provider has its own settings. " if issubclass(owner, ProviderSettings) else ""
    return of_provider + suggest(name, owner.model_fields)


def _class_at(root: type[Settings], document: Any, place: Sequence[str | int]) -> type[Settings]:
    """The settings that a place in the document is checked against."""
    found, field = root, root
    for part in place:
        # Otherwise the part is a place in a list, or a symbol.
        if found is field and part in found.model_fields:
            inner = leaves(found.model_fields[str(part)].annotation, type)
            field = next(each for each in inner if issubclass(each, Settings))
        document = document.get(part) if isinstance(document, dict) else document and document[part]
        section = document if isinstance(document, dict) else {}
        found = settings_class(section) if field is ProviderSettings else field
        field = field if isinstance(document, list | tuple) else found
    return found


def leaves(annotation: Any, kind: type) -> list[Any]:
    """The strings of a Literal, or the classes of a union or a container."""
    inner = [leaf for each in get_args(annotation) for leaf in leaves(each, kind)]
    return inner or ([annotation] if isinstance(annotation, kind) else [])
