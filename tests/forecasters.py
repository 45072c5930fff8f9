"""Small forecasters on a synthetic market with a planted pattern: each move takes back most of the last."""

import whybt
from tests.markets import as_frame, random_candles

NETWORKS = ("cnn", "lstm", "cnn_lstm", "cnn_lstm_vae", "gru", "seq2seq", "wavenet", "nbeats")
CANDLES = random_candles(seed=3, count=1000, reversal=0.9)
SHORT = {"walk_forward.train": "3 months", "walk_forward.validation": "1 week", "filter.edges": []}
SMALL = {"units": 16, "epochs": 12, "batch_size": 64, "learning_rate": 0.01}


def small(provider, **model):
    if provider in NETWORKS:
        model = SMALL | {"lookback": 6} | model
    return SHORT | {f"model.{key}": value for key, value in {"provider": provider, **model}.items()}


def backtest(out, overrides=SHORT, candles=CANDLES, start="2021-05-30", end="2021-06-02", **arguments):
    return whybt.backtest(
        data=as_frame(candles),
        start=start,
        end=end,
        overrides=overrides,
        out=out,
        progress=False,
        **arguments,
    )


def entries(run):
    from whybt.ledger.entries import trade_entries

    found = trade_entries(run.ledger)
    assert found
    assert not any(each["failed"] for each in found)
    return found
