"""The one JSON form that is stored and hashed."""

import json
from typing import Any


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} is not a JSON value.")
    return value.tolist()


# No spaces, ASCII only, floats in their shortest exact form. NaN is refused because it is not JSON.
compact_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_from_numpy).encode
