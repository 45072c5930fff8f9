"""The hash chain. Each digest covers a record's payload and the digest before it."""

from collections.abc import Iterable
from decimal import Decimal
from hashlib import sha256

from whybt.jsontext import compact_json
from whybt.market.costs import plain

GENESIS = "0" * 64


def canonical(values: Iterable[object]) -> list[object]:
    """A record's values as they are both hashed and stored."""
    return [
        # SQLite gives -0.0 back as 0.0, which would hash differently. Adding zero settles it here.
        value + 0.0 if type(value) is float else plain(value) if type(value) is Decimal else value
        for value in values
    ]


def link(previous: str, table: str, version: int, values: list[object]) -> str:
    return sha256((previous + compact_json([table, version, *values])).encode()).hexdigest()
