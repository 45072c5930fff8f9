"""From a path, folder, glob or archive to tables, one for each file."""

import glob
import gzip
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from whybt.errors import InputError
from whybt.market.files.columns import CANDLES, Heading
from whybt.market.files.delimited import read_delimited
from whybt.market.files.structured import read_arrow, read_json
from whybt.market.files.table import Notes, Table, check_size
from whybt.paths import user_path

MAX_BYTES = 2 * 2**30
MAX_JSON_BYTES = 2**29  # Parsed JSON takes several times its size in memory.

_JSON = (".json", ".jsonl", ".ndjson")
_ARROW = (".parquet", ".pq", ".feather", ".arrow")
_TABLES = (".csv", ".tsv", ".txt", *_JSON, *_ARROW)
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive. `size` is in bytes, unpacked."""

    name: str
    size: int
    load: Callable[[], bytes]

    def table(self, notes: Notes, heading: Heading = CANDLES) -> Table:
        suffix = PurePath(self.name.lower().removesuffix(".gz")).suffix
        if suffix in _WORKBOOKS:
            raise InputError(f"{self.name} is a workbook. Save its sheet as CSV UTF-8.")
        with _refusing_unreadable(self.name):
            if suffix in _ARROW:
                return read_arrow(self.name, self.load())
            if suffix in _JSON:
                check_size(self.name, self.size, MAX_JSON_BYTES, "bytes of JSON")
                return read_json(self.name, self._utf8().decode())
            return read_delimited(self.name, self._utf8, notes, heading)

    def _utf8(self) -> bytes:
        content = self.load()
        try:
            return content if content.isascii() else content.decode("utf-8-sig").encode()
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name}, line {line}: byte {error.object[error.start]:#x} is not UTF-8 text. "
                "Save the file as CSV UTF-8."
            ) from None


def find_files(source: str) -> list[File]:
    """The files that `source` names. Their sizes are checked before any of them is read."""
    if not source:
        raise InputError("No file is named. Give a path.")
    with _refusing_unreadable(source):
        path = user_path(source)
        if path.is_file():
            paths = [path]
        else:
            found = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
            paths = sorted(each for each in found if each.is_file() and _holds_table(each.name, ".zip"))
        if not paths and not path.is_dir():
            raise InputError(f"No file is at {source}. Check the path.")
    files = [file for each in paths for file in _unpack(each)]
    if not files:
        raise InputError(f"{source} holds no CSV, JSON, Feather or Parquet file. Check the path.")
    check_size(source, sum(file.size for file in files), MAX_BYTES, "bytes")
    return files


def _holds_table(name: str, *more_suffixes: str) -> bool:
    name = name.lower().removesuffix(".gz")
    return name.endswith((*_TABLES, *more_suffixes)) and not name.startswith((".", "~$", "readme", "license"))


def _unpack(path: Path) -> list[File]:
    with _refusing_unreadable(str(path)):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                return [
                    File(f"{path}/{member.filename}", member.file_size, partial(_unzip, path, member))
                    for member in archive.infolist()
                    if _holds_table(PurePath(member.filename).name)
                ]
        if path.suffix.lower() == ".gz":
            with path.open("rb") as packed:
                packed.seek(-4, os.SEEK_END)
                return [File(str(path), int.from_bytes(packed.read(), "little"), partial(_gunzip, path))]
        return [File(str(path), path.stat().st_size, path.read_bytes)]


def _unzip(path: Path, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise InputError(f"{path} needs a password. Unpack it first.")
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        return stream.read(member.file_size)


def _gunzip(path: Path) -> bytes:
    with gzip.open(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    # The size that gzip declares wraps around at 4 GiB.
    check_size(str(path), len(content), MAX_BYTES, "bytes or more")
    return content


@contextmanager
def _refusing_unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{name} cannot be read: {error}. Check the file, or download it again.") from None
