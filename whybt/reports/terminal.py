"""Plain output. Text from files and ledgers is shown as text, never as terminal commands."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence

SYNTHETIC = "SYNTHETIC DATA: a generated market. These figures say nothing about real trading."

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, error: bool = False) -> None:
    shown = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    print(shown, file=sys.stderr if error else sys.stdout)


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def print_json_list(items: Iterable[object]) -> None:
    """Without all of them in memory at once."""
    sys.stdout.write("[")
    sys.stdout.writelines(
        ", " * bool(place) + json.dumps(item, allow_nan=False) for place, item in enumerate(items)
    )
    print("]")


def show[Document](document: Document, as_text: Callable[[Document], str], *, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        say(as_text(document))


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lines of padded columns. `align` has < or > for each column. Nothing is ever cut to fit a window."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  " + "  ".join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=True))
    return [layout.format(*row).rstrip() for row in rows]


def amount(value: float, digits: int = 6) -> str:
    """At least `digits` significant digits, so that 0.00001234 reads as well as 61,250.00."""
    decimals = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 2 if digits > 4 else 0)}f}"


def number(value: float | None, layout: str) -> str:
    return "n/a" if value is None else format(value, layout)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def moment(iso_time: str) -> str:
    return iso_time[:19].replace("T", " ").removesuffix(":00")


def chance(score: float) -> str:
    """Log-odds as a percentage, with the decimals it takes to tell it from 50%."""
    above_half = 50 * math.tanh(score / 2)
    decimals = min(max(-math.floor(math.log10(abs(above_half))), 1), 8) if above_half else 1
    return f"{50 + above_half:.{decimals}f}%"
