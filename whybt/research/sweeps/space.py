"""The settings that a sweep varies, and their values."""

import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import cycle, islice, product
from random import Random
from typing import Any

import numpy as np

from whybt.errors import InputError
from whybt.jsontext import compact_json

Vary = Iterable[str] | Mapping[str, Any]
Point = dict[str, Any]

MOST_ROWS = 20_000
_MOST_CORNERS = 1000

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_UNIT = r"(?:month|week|day|hour|minute|candle)s?"
_RANGE = re.compile(rf"(log:)?({_NUMBER}):({_NUMBER})(?::({_NUMBER}))? ?({_UNIT})?")
_FIXED = {
    r"data\.(start|end)": "All rows are scored on the same months. Set them with --start and --end.",
    r"data\.file|symbols(\..*)?": "Give each symbol's file with --data.",
    r"(explain|paper|plugins)(\..*)?": "It changes no result of a sweep.",
    r"data|model|walk_forward|filter|rule|sizing|stops|guards|account": "It is a section. Name a setting in it.",
}


@dataclass(frozen=True)
class Interval:
    """Any number from `low` to `high`, for a search."""

    low: float
    high: float
    log: bool

    def rounded(self, value: float) -> float:
        """To digits that can be read and typed again. The ends stay as they were given."""
        size = min(self.high - self.low, value if self.log else math.inf)
        return min(max(round(value, 3 - math.floor(math.log10(size))), self.low), self.high)


Axis = list[Any] | Interval
Space = dict[str, Axis]


def space_of(vary: Vary) -> Space:
    """From texts such as "account.fee=0,0.001", or from each setting's values or their text."""
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = list(map(_key_and_values, [vary] if isinstance(vary, str) else vary))
    space: Space = {}
    for key, values in pairs:
        if key in space:
            raise InputError(f"{key} is varied twice. Put all of its values in one list.")
        for pattern, remedy in _FIXED.items():
            if re.fullmatch(pattern, str(key)):
                raise InputError(f"{key} cannot be varied. {remedy}")
        try:
            space[str(key)] = _axis(values)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    return space


def grid(space: Space) -> list[Point]:
    """Every combination. The last setting changes fastest."""
    axes = [_steps(key, axis) for key, axis in space.items()]
    _check_size(math.prod(map(len, axes)))
    return [dict(zip(space, values, strict=True)) for values in product(*axes)]


def corners(space: Space) -> list[Point]:
    """The combinations of choices and intervals' ends. Of very many, a sample that has each value."""
    axes = [[axis.low, axis.high] if isinstance(axis, Interval) else axis for axis in space.values()]
    if math.prod(map(len, axes)) <= _MOST_CORNERS:
        return grid(dict(zip(space, axes, strict=True)))
    random, count = Random(0), max(_MOST_CORNERS, *map(len, axes))
    columns = [random.sample(list(islice(cycle(axis), count)), count) for axis in axes]
    return [dict(zip(space, values, strict=True)) for values in zip(*columns, strict=True)]


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{rows:,} rows are over the limit of {MOST_ROWS:,}. "
            "Take fewer values, or search with --trials. A range such as 1.0:50000.0 is searched without listing it."
        )


def written(value: Any) -> str:
    """A value as it is typed after --vary."""
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    return value if isinstance(value, str) else "none" if value is None else compact_json(value)


def _key_and_values(text: object) -> tuple[str, str]:
    if not isinstance(text, str):
        raise InputError(f"vary takes a dict of each setting's values, or texts, and not {text!r}.")
    key, equals, values = map(str.strip, text.partition("="))
    if not (key and equals):
        raise InputError(f"--vary {text} is not a setting with values. Write it like account.fee=0,0.001.")
    return key, values


def _steps(key: str, axis: Axis) -> Sequence[Any]:
    if not isinstance(axis, Interval):
        return axis
    raise InputError(
        f"{key}: a grid needs LOW:HIGH:STEP or log:LOW:HIGH:COUNT. To search the whole range, give --trials."
    )


def _axis(values: Any) -> Axis:
    if isinstance(values, str):
        parts = [_part(text) for text in _items(values)]
        if intervals := [each for each in parts if isinstance(each, Interval)]:
            if len(parts) > 1:
                raise InputError("a range without a step cannot be in a list.")
            return intervals[0]
        values = [value for part in parts if isinstance(part, list) for value in part]
    elif isinstance(values, set | frozenset):
        values = sorted(values, key=repr)
    elif isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise InputError(f"give a list of values, not {values!r}.")
    distinct = {}
    for value in map(_plain, values):
        distinct[compact_json(value)] = value
        _check_size(len(distinct))
    if not distinct:
        raise InputError("it has no values. For an empty list as the value, write [].")
    return list(distinct.values())


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise InputError(
        f"{value!r} is not a finite number, a text or a list. Name your own code as module:name."
    )


def _items(text: str) -> Iterator[str]:
    """The parts between the commas that are outside brackets and quotes."""
    depth = start = 0
    for mark in re.finditer(r"""\"[^"]*"|'[^']*'|[][{},]|$""", text):
        depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
        if depth < 0 or (depth and not mark[0]):
            raise InputError(f"the brackets in {text} do not match.")
        if not depth and mark[0] in (",", ""):
            if item := text[start : mark.start()].strip():
                yield item
            start = mark.end()


def _part(text: str) -> Axis:
    if not (match := _RANGE.fullmatch(text)):
        if re.fullmatch(rf"(log:|{_NUMBER}(:|\.\.)).*", text):
            raise InputError(f"{text} is not a range. Write it like 0.5:0.6:0.02 or log:0.0001:0.1:4.")
        return [_value(text)]
    log, unit = match[1], match[5]
    low, high, step = (Decimal(each or 0) for each in match.group(2, 3, 4))
    kind = float if re.search("[.eE]", "".join(filter(None, match.group(2, 3, 4)))) else int
    if not (0 if log else -math.inf) < float(low) < float(high) < math.inf:
        raise InputError(f"the range {text} must rise{', from above 0' * bool(log)}.")
    if not match[4] and (log or kind is float) and not unit:
        return Interval(kind(low), kind(high), bool(log))
    if log:
        if step < 2 or step != int(step):
            raise InputError(f"the last part of {text} is how many values to take: 2 or more.")
        _check_size(int(step))
        spaced = np.geomspace(float(low), float(high), int(step)).tolist()
        values = [round(each) if kind is int else float(f"{each:.6g}") for each in spaced]
    else:
        step = step if match[4] else Decimal(1)
        if not 0 < step <= high - low:
            raise InputError(f"the last part of {text} is the step: above 0, and at most {high - low}.")
        _check_size(count := int((high - low) / step) + 1)
        values = [kind(low + place * step) for place in range(count)]
    return [_span(each, unit) for each in values] if unit else values


def _value(text: str) -> Any:
    if text.startswith("[") and text.endswith("]"):
        return list(map(_value, _items(text[1:-1])))
    if span := re.fullmatch(rf"(\d+) ?({_UNIT})", text):
        return _span(int(span[1]), span[2])
    if (word := text.lower()) in (words := {"none": None, "true": True, "false": False}):
        return words[word]
    if re.fullmatch(r"0\d+", text):
        raise InputError(
            f"{text} is not a number. Commas part values: write 0.001 and 10000, not 0,001 and 10,000."
        )
    if re.fullmatch(_NUMBER, text):
        return float(text) if re.search("[.eE]", text) else int(text)
    try:
        return tomllib.loads(f"value = {text}")["value"] if text[0] in "{\"'" else text
    except tomllib.TOMLDecodeError:
        raise InputError(f"{text} is not a TOML value.") from None


def _span(count: float, unit: str) -> str:
    """In one spelling, so that 15months is the same row as the default."""
    return f"{count} {unit.removesuffix('s')}{'s' * (count != 1)}"
