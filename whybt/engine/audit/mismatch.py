"""What verification finds, and how it compares."""

import math
from collections.abc import Mapping
from typing import Any

from whybt.ledger.records import Record

# Amounts of money, ids and texts must be equal. These are relative, and allow for another machine's rounding.
TOLERANCES = {"scores": 1e-9, "explanations": 1e-6, "shap_values": 1e-5, "refitted_scores": 1e-5}
MISSING = "nothing"


class MismatchError(Exception):
    """`about` is the record that is at fault, if that is not the one being checked."""

    def __init__(self, field: str, stored: object, expected: object, about: Record | None = None) -> None:
        self.field, self.stored, self.expected, self.about = field, stored, expected, about


def require(field: str, stored: object, holds: object, expected: str) -> None:
    if not holds:
        raise MismatchError(field, stored, expected)


def equal(
    field: str, stored: Any, expected: Any, relative: float = TOLERANCES["scores"], slack: float = 0.0
) -> None:
    """Of JSON values or a record's, to any depth. Only floats have a tolerance, and `slack` is absolute."""
    if stored == expected and isinstance(stored, bool) == isinstance(expected, bool):
        return
    if isinstance(stored, Mapping) and isinstance(expected, Mapping):
        for key in {**expected, **stored}:
            equal(f"{field}.{key}", stored.get(key, MISSING), expected.get(key, MISSING), relative, slack)
    elif isinstance(stored, list) and isinstance(expected, list) and len(stored) == len(expected):
        for place, pair in enumerate(zip(stored, expected, strict=True)):
            equal(f"{field}[{place}]", pair[0], pair[1], relative, slack)
    elif not (
        isinstance(stored, float)
        and isinstance(expected, float)
        and math.isclose(stored, expected, rel_tol=relative, abs_tol=slack)
    ):
        raise MismatchError(field, stored, expected)


def same_record(stored: Record, expected: Record) -> None:
    if stored != expected:
        require("kind", type(stored).__name__, type(stored) is type(expected), type(expected).__name__)
        for field, ours, theirs in zip(stored._fields, stored, expected, strict=True):
            equal(field, ours, theirs)
