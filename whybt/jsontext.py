"""The one JSON form that is stored and hashed."""

import json

# No spaces, ASCII only, floats in their shortest exact form. NaN is refused because it is not JSON.
compact_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
