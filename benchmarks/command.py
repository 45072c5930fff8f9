"""The whole backtest command, against a backtrader script that only steps through the same file, and verify."""

import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.timing import WHYBT, finish, peak_megabytes, race, report

BARE = """
import sys, backtrader as bt, pandas as pd
cerebro = bt.Cerebro()
cerebro.adddata(bt.feeds.PandasData(dataname=pd.read_csv(sys.argv[1], index_col=0, parse_dates=True)))
cerebro.addstrategy(bt.Strategy)
cerebro.run()
"""


def compare(file: str) -> None:
    for name, options in (("Open filter", []), ("no filter", ["--set", "filter.edges=[]"])):
        _compare_command(name, file, options)


def _compare_command(name: str, file: str, options: list[str]) -> None:
    with TemporaryDirectory() as out:
        backtest = [*WHYBT, "backtest", "--data", file, "--start", "2020-10", "--end", "2025-09", *options]
        backtest += ["--out", out, "--overwrite"]
        whole = partial(finish, *backtest)
        ours, bare = race(whole, partial(finish, sys.executable, "-c", BARE, file), rounds=7)
        checking, making = race(partial(finish, *WHYBT, "verify", out), whole, rounds=5)
        megabytes = peak_megabytes(*backtest)
    print(
        f"Whole command, {name}: whybt {ours:.2f} s and {megabytes:.0f} MB, bare backtrader {bare:.2f} s, "
        f"{ours / bare:.2f} times its time"
    )
    report(f"Verifying it, {name}", "the backtest", checking, making)
