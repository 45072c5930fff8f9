import json

import pytest

from tests.market.files.samples import HEADER, rows, write

A, B, C, D = rows()
IMPOSSIBLE = "2024-01-30 08:00,5,4,6,5,1"
DROP = ("--set", "data.drop_impossible=true")


@pytest.fixture
def file(tmp_path):
    return write(tmp_path, [HEADER, A, B, B, IMPOSSIBLE, D], "ABCUSDT_4h.csv")


def test_check_prints_one_json_document(cli, file):
    code, out, _ = cli("data", "check", file, "--json", *DROP)
    assert code == 0
    assert json.loads(out) == {
        "symbol": "ABC/USDT",
        "rows": 3,
        "first": "2024-01-30T00:00:00Z",
        "last": "2024-01-30T12:00:00Z",
        "timeframe": "4h",
        "last_close": 1005.8,
        "gaps": [{"start": "2024-01-30T08:00:00Z", "end": "2024-01-30T12:00:00Z", "missing": 1}],
        "duplicates": 1,
        "impossible": 1,
        "suspect_jumps": [],
        "notes": ["Dropped 1 exact duplicate.", "Dropped 1 impossible candle."],
    }


def test_check_prints_text(cli, file):
    code, out, _ = cli("data", "check", file, *DROP)
    assert code == 0
    assert out.startswith("3 candles of 4h, ABC/USDT\nOpen times: 2024-01-30 00:00 to 2024-01-30 12:00 UTC\n")
    assert "Gaps: 1\n  2024-01-30 08:00 to 2024-01-30 12:00, 1 missing\n" in out


def test_check_lists_jumps_and_only_the_first_gaps(cli, tmp_path):
    hours = [hour for hour in range(39) if hour % 3 != 2]
    lines = [f"{1706572800 + 3600 * hour}" + f",{1 + (hour > 3)}" * 5 for hour in hours]
    _, out, _ = cli("data", "check", write(tmp_path, [HEADER, *lines]))
    assert "Gaps: 12\n" in out
    assert "  and 2 more, which --json lists\n" in out
    assert "previous close: 1\n  2024-01-30 04:00, +100.0%\n" in out


def test_a_refusal_exits_with_2(cli, file):
    code, out, err = cli("data", "check", file, "--json")
    assert (code, out) == (2, "")
    assert "line 5: the high is below the low" in err
    assert "--set data.drop_impossible=true" in err
