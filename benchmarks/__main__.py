"""Side-by-side speed ratios: python -m benchmarks FILE [NAME ...]"""

import argparse
from importlib import import_module

from whybt.errors import suggest

NAMES = (
    "solver",
    "causalnex",
    "extensions",
    "replay",
    "command",
    "reading",
    "paper",
    "trees",
    "forecasters",
    "report",
    "scorer",
    "sweep",
    "research",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("file", help="4 h candles that cover 2019 to 2025-09, with columns time and OHLCV")
parser.add_argument("names", nargs="*", default=NAMES, help=f"any of {', '.join(NAMES)} (default: all)")
arguments = parser.parse_args()
for name in arguments.names:
    if name not in NAMES:
        parser.error(f"{name!r} is not a benchmark. {suggest(name, NAMES)}")
    import_module(f"benchmarks.{name}").compare(arguments.file)
