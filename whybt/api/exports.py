"""A run's trades or decisions as a file."""

from io import BytesIO
from pathlib import Path
from typing import get_args

from whybt.api.files import claim, save
from whybt.errors import InputError, suggest
from whybt.ledger.export import Format, What, export
from whybt.ledger.reader import Ledger

_BY_ENDING: dict[str, Format] = {"": "jsonl", **{f".{name}": name for name in get_args(Format)}}


def write_export(ledger: Ledger, path: Path, what: What, format: Format | None, *, overwrite: bool) -> None:
    if path.exists() and (own := ledger.store.path) and path.samefile(own):
        raise InputError(f"{path} is the run's own ledger. Choose another file.")
    if not (format := format or _BY_ENDING.get(path.suffix.lower())):
        raise InputError(
            f"whybt exports no {path.suffix} files. Use .csv, .jsonl or .parquet, or give --format."
        )
    for value, choices in ((what, get_args(What)), (format, get_args(Format))):
        if value not in choices:
            raise InputError(f"Cannot export {value!r}. {suggest(value, choices)}")
    claim(path, overwrite, ())
    export(ledger, what, format, content := BytesIO())
    save(path, content.getvalue(), overwrite=overwrite)
