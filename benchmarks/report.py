"""The report of the 60-month run without a filter, and of a run with ten times its candles and trades."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import whybt
from whybt.market.files import read_candles

# Resolves with the page's clock, once the view is ready and its charts have been painted.
READY = """async () => {
  const frame = () => new Promise(requestAnimationFrame), main = document.querySelector("main");
  do await frame();
  while (main.ariaBusy !== "false" || main.querySelector(".chart > svg:empty, .drawing:empty"));
  await new Promise(done => setTimeout(done));
  return performance.now();
}"""
TIMED = f"""async ([selector, action, value]) => {{
  const started = performance.now(), element = document.querySelector(selector);
  if (action === "hash") await new Promise(done => {{ onhashchange = done; location.hash = value; }});
  else if (action === "type") Object.assign(element, {{value}}).dispatchEvent(new Event("input"));
  else element.click();
  return (await ({READY})()) - started;
}}"""


def compare(file: str) -> None:
    with TemporaryDirectory() as folder:
        for run in _runs(file, Path(folder)):
            measure(run)


def measure(run: whybt.Run, rounds: int = 5) -> None:
    started, used = perf_counter(), process_time()
    path = run.report()
    written = f"{perf_counter() - started:.1f} s ({process_time() - used:.1f} s of CPU)"
    trades = run.summary()["account"]["trades"]
    print(
        f"{len(run.equity()):,} candles, {trades:,} trades: {path.stat().st_size / 1e6:.1f} MB in {written}"
    )
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        times = pd.DataFrame([_visit(browser, path.as_uri(), trades) for _ in range(rounds)])
    print(", ".join(f"{job} {each:,.0f} ms" for job, each in times.median().items()))


def _visit(browser, url: str, trades: int) -> dict[str, float]:
    times, ids = {}, np.linspace(2, trades, 9).astype(int)
    for job, fragment in (("open", ""), ("open a trade's link", f"#trade={trades // 2}")):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url + fragment)
        times[job] = page.evaluate(READY)
        if not fragment:
            page.close()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    times["show a trade"] = median(page.evaluate(TIMED, ["main", "hash", f"trade={each}"]) for each in ids)
    seconds = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
    times["its main thread's CPU"] = 1000 * seconds["TaskDuration"] / len(ids)
    times["sort"] = page.evaluate(TIMED, ["#sort-price", "click", None])
    times["search"] = page.evaluate(TIMED, ["#search", "type", "sell"])
    times["all candles"] = page.evaluate(TIMED, ["[aria-label=Zoom] :last-child", "click", None])
    times["through time"] = page.evaluate(TIMED, ["main", "hash", "view=time"])
    page.close()
    return times


def _runs(file: str, folder: Path) -> Iterator[whybt.Run]:
    yield whybt.backtest(
        data=file, start="2020-10", end="2025-09", overrides="filter.edges=[]", out=folder / "one"
    )
    # Half-hour candles, with about as many training rows as the other run has. Fees would empty the account.
    settings = ["filter.edges=[]", "walk_forward.train=2 months", "walk_forward.validation=1 week"]
    settings += ["data.timeframe=30m", "account.fee=0.00001", "account.min_order=0"]
    yield whybt.backtest(data=_repeated(file), start="2000-06", overrides=settings, out=folder / "ten")


def _repeated(file: str, count: int = 124_000) -> pd.DataFrame:
    """A synthetic market: the file's candles again and again, without their drift, so that the ends meet."""
    candles = read_candles(file).candles.to_frame()
    drift = np.geomspace(1, candles.close.iloc[-1] / candles.open.iloc[0], len(candles))
    level = candles.div(drift, axis=0).round(2).assign(volume=candles.volume)
    times = pd.date_range("2000-01-01", periods=count, freq="30min", tz="UTC", name="time")
    return level.iloc[np.arange(count) % len(level)].set_axis(times)
