"""Small synthetic runs. `python -m tests.engine.audit.samples` stores them as fixtures of today's ledger format."""

import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import backtrader as bt
import pandas as pd

import whybt
from tests.markets import as_frame, random_candles
from whybt.ledger.schema import REVISION

FORMATS = Path(__file__).with_name("formats")
SETTINGS = {
    "model": {"features": ["Open", "Close", "RSI_7"], "trials": 3, "alpha_max": 0.003},
    "walk_forward": {"train": "1 week", "validation": "2 days", "refit": "3 days"},
    "data.symbol": "SYNTH/USDT",
}
OWN_RULES = {"stops.stop_loss": 0.01, "sizing.target_volatility": 0.3, "sizing.volatility_window": 6}


class Bracketed(bt.Strategy):
    def __init__(self, overrides):
        self.signal = whybt.Signal(overrides=overrides)

    def next(self):
        if self.signal[0] > 0 and not self.position and not self.broker.get_orders_open():
            self.buy_bracket(
                size=1, exectype=bt.Order.Market, stopprice=self.data * 0.99, limitprice=self.data * 1.01
            )


def make(mode, folder):
    market = as_frame(random_candles(seed=2, count=130, gaps=1, reversal=0.3))
    market.attrs["synthetic"] = True
    mood = pd.DataFrame({"published": market.index[::12], "level": market.volume.to_numpy()[::12]})
    mood.assign(time=mood.published).to_csv(folder / "mood.csv", index=False)
    settings = SETTINGS | {"data.tables.mood": {"file": str(folder / "mood.csv"), "lag": "0 hours"}}
    settings["model"] = settings["model"] | {"features": [*settings["model"]["features"], "mood.level"]}
    if mode == "replay":
        whybt.backtest(data=market, overrides=settings | OWN_RULES, out=folder)
    elif mode == "rehearsal":
        whybt.paper(rehearse=market, overrides=settings | OWN_RULES, out=folder)
    else:
        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=market))
        cerebro.broker.setcommission(commission=0.001)
        cerebro.addstrategy(Bracketed, overrides=settings)
        cerebro.addanalyzer(whybt.Recorder, out=folder)
        cerebro.run()
    return folder / "ledger.sqlite"


MODES = ("replay", "rehearsal", "plugin")

if __name__ == "__main__":
    FORMATS.mkdir(exist_ok=True)
    for mode in MODES:
        with TemporaryDirectory() as folder:
            ledger = make(mode, Path(folder)).read_bytes()
        (FORMATS / f"{REVISION}-{mode}.sqlite.gz").write_bytes(gzip.compress(ledger, mtime=0))
