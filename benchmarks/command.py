"""The whole backtest command, against a backtrader script that only steps through the same file, and verify."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.timing import race, report

BARE = """
import sys, backtrader as bt, pandas as pd
cerebro = bt.Cerebro()
cerebro.adddata(bt.feeds.PandasData(dataname=pd.read_csv(sys.argv[1], index_col=0, parse_dates=True)))
cerebro.addstrategy(bt.Strategy)
cerebro.run()
"""
# A child inherits its parent's peak memory, so each job is started by a small process that reports on it.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e6)
"""


def compare(file: str) -> None:
    for name, options in (("Open filter", []), ("no filter", ["--set", "filter.edges=[]"])):
        _compare_command(name, file, options)


def _compare_command(name: str, file: str, options: list[str]) -> None:
    def python(*arguments: str) -> bytes:
        return subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout

    with TemporaryDirectory() as out:
        backtest = ["run.py", "backtest", "--data", file, "--start", "2020-10", "--end", "2025-09", *options]
        backtest += ["--out", out, "--overwrite"]
        ours, bare = race(lambda: python(*backtest), lambda: python("-c", BARE, file), rounds=7)
        checking, making = race(lambda: python("run.py", "verify", out), lambda: python(*backtest), rounds=5)
        megabytes = float(python("-c", PEAK, *backtest))
    print(
        f"Whole command, {name}: whybt {ours:.2f} s and {megabytes:.0f} MB, bare backtrader {bare:.2f} s, "
        f"{ours / bare:.2f} times its time"
    )
    report(f"Verifying it, {name}", "the backtest", checking, making)
