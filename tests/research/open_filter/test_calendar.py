import numpy as np
import pytest

import whybt
from whybt.engine.history import History
from whybt.market.candles import Candles
from whybt.market.times import HOUR, month_name, parse_period
from whybt.research.open_filter.study import Study


def calendar(first, last, end=None, without=None):
    time = np.arange(parse_period(first).start, parse_period(last).end, 4 * HOUR)
    if without:
        gap = parse_period(without)
        time = time[(time < gap.start) | (time >= gap.end)]
    price = 100 + np.sin(np.arange(len(time)))
    history = History("A/B", Candles(4 * HOUR, time, price, price, price, price, price), "a wave", time[0])
    found = Study(whybt.load_config(None, {"data.end": end} if end else {}), history).calendar
    assert found.explored.end == found.tested.start
    months = found.explored.start, found.tested.start, found.tested.end - 1
    return *map(month_name, months), found.windows[-1]


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (("2018-01", "2026-01"), ("2020-10", "2024-10", "2025-09", 30)),
        # The indicators' warm-up leaves the longest window too little.
        (("2018-03", "2025-09"), ("2020-10", "2024-10", "2025-09", 27)),
        (("2018-01", "2025-09-29"), ("2020-09", "2024-09", "2025-08", 27)),
        (("2021-01", "2026-01-15"), ("2022-07", "2025-01", "2025-12", 15)),
        (("2018-01", "2026-01", "2026-01"), ("2021-02", "2025-02", "2026-01", 30)),
        (("2021-01", "2024-06"), ("2022-07", "2023-07", "2024-06", 15)),
    ],
)
def test_the_months_are_the_papers_if_the_data_has_them_and_else_the_latest(span, expected):
    assert calendar(*span) == expected


@pytest.mark.parametrize(
    ("span", "message"),
    [
        (("2021-01", "2024-05"), "Too little history.*cannot end before 2024-06. Use longer data"),
        (("2021-01-01", "2021-01-03"), "Too little history"),
        (("2018-01", "2026-01", "2021-01"), "Use a later --end"),
        (("2018-01", "2026-01-15", "2026-01"), "not a whole month.*up to 2025-12"),
        (("2018-01", "2026-01", None, "2024-09"), "has a gap in 2024-09"),
        (("2018-01", "2026-01", "2025-06-15"), "not a whole month"),
    ],
)
def test_months_that_the_data_lacks_are_refused_with_the_remedy(span, message):
    with pytest.raises(whybt.InputError, match=message):
        calendar(*span)
