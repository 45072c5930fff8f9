import gzip
import zipfile

import pandas as pd
import pytest

from tests.market.files.samples import HEADER, assert_is_sample, refusal, rows, write
from whybt.errors import InputError
from whybt.market.files import read_candles, sources, structured

A, B, C, D = rows()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, lines in members.items():
            archive.writestr(name, "\n".join(lines))
    return path


@pytest.mark.parametrize("pattern", ["", "*", "ABCUSDT-*"])
def test_a_folder_or_glob_of_dumps(tmp_path, pattern):
    write(tmp_path, [HEADER, A, B], "ABCUSDT-1.csv")
    zipped(tmp_path / "ABCUSDT-2.zip", {"2.csv": [HEADER, B, C, D], "__MACOSX/._2.csv": ["junk"]})
    write(tmp_path, ["0123abcd"], "ABCUSDT-2.zip.CHECKSUM")
    write(tmp_path, ["Monthly dumps"], "README.txt")
    reading = read_candles(tmp_path / pattern)
    assert_is_sample(reading)
    assert (reading.symbol, reading.notes) == ("ABC/USDT", ("Joined 2 files.", "Dropped 1 exact duplicate."))


def test_a_name_with_brackets_is_not_a_glob(tmp_path):
    assert_is_sample(read_candles(write(tmp_path, rows(), "prices [1].CSV")))


def test_a_fault_names_its_member_and_line(tmp_path):
    path = zipped(tmp_path / "a.zip", {"1.csv": [A, B], "2.csv": [HEADER, C, D.replace("1010.6", "1")]})
    with pytest.raises(InputError, match=r"a\.zip/2\.csv, line 3: the high is below the low"):
        read_candles(path)


def test_files_of_two_symbols_are_not_joined(tmp_path):
    write(tmp_path, [A, B], "ABCUSDT.csv")
    write(tmp_path, [C, D], "XYZUSDT.csv")
    with pytest.raises(InputError, match=r"holds ABC/USDT and .* holds XYZ/USDT"):
        read_candles(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"), [("no.csv", "No file is"), ("*.csv", "No file is"), ("", "holds no CSV")]
)
def test_nothing_to_read(tmp_path, name, expected):
    with pytest.raises(InputError, match=expected):
        read_candles(tmp_path / name)


def test_an_empty_path_is_not_the_current_folder():
    with pytest.raises(InputError, match="No file is"):
        read_candles("")


@pytest.mark.parametrize(
    ("name", "expected"), [("a.zip", "cannot be read"), ("a.csv.gz", "cannot be read"), ("a.xlsx", "as CSV")]
)
def test_unreadable_files_are_refused(tmp_path, name, expected):
    assert expected in refusal(tmp_path, "not what its name says", name)


def test_oversized_input_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    monkeypatch.setattr(sources.File, "table", lambda *_: pytest.fail("the file was read"))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0" * 1001))
    halves = {"1.csv": ["0" * 500], "2.csv": ["0" * 501]}
    for path in (write(tmp_path, "0" * 1001), zipped(tmp_path / "a.zip", halves), tmp_path / "a.csv.gz"):
        with pytest.raises(InputError, match="holds 1,001 bytes, over the limit of 1,000"):
            read_candles(path)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(structured, "MAX_ROWS", 3)
    pd.DataFrame({"close": range(4)}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="holds 4 rows, over the limit of 3"):
        read_candles(tmp_path / "a.parquet")
