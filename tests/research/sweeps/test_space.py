import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whybt import InputError
from whybt.research.sweeps.space import Interval, corners, grid, space_of, written


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0,0.001, 1e-3,.5,", [0, 0.001, 0.5]),
        ("0.5:0.6:0.02", [0.5, 0.52, 0.54, 0.56, 0.58, 0.6]),
        ("-0.1:0.15:0.1", [-0.1, 0.0, 0.1]),
        ("2:4", [2, 3, 4]),
        ("log:0.0001:0.1:4", [0.0001, 0.001, 0.01, 0.1]),
        ("log:8:64:4", [8, 16, 32, 64]),
        ("1:13:6months", ["1 month", "7 months", "13 months"]),
        ("15months,2 weeks", ["15 months", "2 weeks"]),
        ("none,0.02:0.04:0.02", [None, 0.02, 0.04]),
        ("Open,-RSI_7,[Open, +RSI_7],[]", ["Open", "-RSI_7", ["Open", "+RSI_7"], []]),
        ('true,False,"a,b",4h,mine:Trend', [True, False, "a,b", "4h", "mine:Trend"]),
        ("[32,16],{depth = 2, kind = 'x'}", [[32, 16], {"depth": 2, "kind": "x"}]),
        ("0.5:0.6", Interval(0.5, 0.6, log=False)),
        ("log:1e-4:0.1", Interval(0.0001, 0.1, log=True)),
    ],
)
def test_values_as_they_are_typed(text, values):
    assert repr(space_of([f"a.b={text}"])) == repr(space_of({"a.b": text})) == repr({"a.b": values})


def test_values_from_python():
    space = space_of({"a.b": np.linspace(0, 1, 3), "a.c": range(2), "a.d": [("Open", "ATR"), ()]})
    assert repr(space) == repr({"a.b": [0.0, 0.5, 1.0], "a.c": [0, 1], "a.d": [["Open", "ATR"], []]})


words = st.sampled_from(["Open", "-RSI_7", "mine:f", "6 months"])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words


@given(st.recursive(scalars, st.lists, max_leaves=5))
def test_a_value_as_it_is_shown_can_be_typed_again(value):
    assert repr(space_of([f"a.b={written(value)}"])["a.b"]) == repr([value])


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        (["account.fee"], "not a setting with values"),
        (["a.b="], "no values"),
        (["a.b=1", "a.b=2"], "varied twice"),
        (["a.b=0.6:0.5:0.01"], "must rise"),
        (["a.b=log:0:1:3"], "from above 0"),
        (["a.b=log:0.1:1:0.5"], "how many values"),
        (["a.b=0:1:0"], "step"),
        (["a.b=0.5:0.6:5"], "is the step: above 0, and at most 0.1"),
        (["a.b=0,001"], "Commas part values"),
        ([("a.b", [1, 2])], "takes a dict"),
        (["a.b=0.5..0.6"], "not a range"),
        (["a.b=0.5:0.6"], "give --trials"),
        (["a.b=[Open,ATR"], "brackets"),
        (["a.b=0:1:1e-12"], "limit of 20,000"),
        (["a.b=1:200", "a.c=1:200"], "40,000 rows"),
        (["data.start=2021-01,2022-01"], "same months"),
        (["paper.venue=demo"], "changes no result"),
        ({"a.b": 0.5}, "list of values"),
        ({"a.b": [float("nan")]}, "finite"),
        ({"a.b": [len]}, "module:name"),
    ],
)
def test_what_is_refused(vary, cause):
    with pytest.raises(InputError, match=cause):
        grid(space_of(vary))


def test_the_corners_of_a_huge_space_hold_each_value():
    found = corners(space_of({f"a.{name}": "1:9" for name in "bcdef"} | {"a.g": "0.1:0.2"}))
    assert len(found) == 1000
    assert {each["a.b"] for each in found} == set(range(1, 10))
    assert {each["a.g"] for each in found} == {0.1, 0.2}


def test_the_corners_of_a_long_list_take_little_memory():
    space = space_of(["a.b=1:5000"])
    tracemalloc.start()
    found, (_, peak) = corners(space), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(found) == 5000
    assert peak < 5_000_000
