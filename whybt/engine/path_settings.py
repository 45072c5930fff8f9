"""Finds the paths in a config's document, by what its settings declare."""

from collections.abc import Iterator
from typing import Any, get_origin

from whybt.engine.complaints import leaves
from whybt.settings import IsPath, Settings
from whybt.signals.settings import ProviderSettings, settings_class


def path_settings(
    kind: type[Settings], table: Any, prefix: str = ""
) -> Iterator[tuple[str, dict[str, Any], str]]:
    """The dotted key of each path that is set, the table that holds it, and its name there.

    The document need not be valid.
    """
    if not isinstance(table, dict):
        return
    fields = (settings_class(table) if kind is ProviderSettings else kind).model_fields
    for name in (each for each in table if each in fields):
        value, classes = table[name], leaves(fields[name].rebuild_annotation(), type)
        if IsPath in classes and isinstance(value, str):
            yield prefix + name, table, name
        for inner in (each for each in classes if issubclass(each, Settings)):
            for place, each in _tables(value, get_origin(fields[name].annotation)):
                yield from path_settings(inner, each, f"{prefix}{name}{place}.")


def _tables(value: Any, container: object) -> list[tuple[str, Any]]:
    if container is dict and isinstance(value, dict):
        return [(f".{key}", each) for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [(f".{place}", each) for place, each in enumerate(value)]
    return [("", value)]
