"""Each command and provider, by the CLI and from Python, on a small input and on two large ones."""

import argparse
import contextlib
import json
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import whybt
from benchmarks.reading import write_synthetic
from benchmarks.timing import WHYBT, peak_megabytes, timed
from whybt.market.files import read_candles


class Input(NamedTuple):
    """`whole` is the span that the commands trade. Providers and rehearsals trade the last 180 or so candles."""

    file: str
    settings: dict[str, object]
    whole: dict[str, str]
    last: dict[str, str]


# Training is cut short, since its cost for each epoch is torch's and says nothing new after the first few.
_NETWORKS = (
    "cnn",
    "lstm",
    "cnn_lstm",
    "cnn_lstm_vae",
    "gru",
    "seq2seq",
    "wavenet",
    "nbeats",
    "lstm_direction",
)
_FOREST = {"estimator": "sklearn.ensemble:RandomForestClassifier", "options": {"max_depth": 5}}
_LOGIT = {"provider": "sklearn", "estimator": "sklearn.linear_model:LogisticRegression"}
PROVIDERS = {
    **{name: {"provider": name} for name in ("notears_linear", "dynotears", "notears_mlp", "xgboost")},
    **{name: {"provider": name} for name in ("arima", "persistence", "buy_and_hold")},
    "sklearn": {"provider": "sklearn", **_FOREST},
    "combined": {"provider": "combined", "members": [{"provider": "notears_linear"}, _LOGIT]},
    **{name: {"provider": name, "epochs": 2} for name in _NETWORKS},
    "torch": {"provider": "torch", "module": "torch.nn:Linear", "epochs": 2}
    | {"options": {"in_features": 20, "out_features": 1}},
}


def inputs(four_hourly: str, hourly: str) -> dict[str, Input]:
    write_synthetic(minutes := Path("SYNTHUSDT_1m.csv"), 365 * 24 * 60)
    # Weekly models on about as many rows as the hourly ones have. Fees would empty the account.
    quick = {
        "walk_forward.train": "1 week",
        "walk_forward.validation": "1 day",
        "walk_forward.refit": "1 week",
    }
    return {
        "4h": Input(four_hourly, {}, _span("2024-07", "2025-09"), _span("2025-09", "2025-09")),
        "1h": Input(hourly, {"data.timeframe": "1h"}, {}, _span("2024-04-23", "2024-04-30")),
        "1m": Input(
            str(minutes),
            {"data.timeframe": "1m", "account.fee": 0.000001, **quick},
            {},
            _span("2015-12-30T00:00", "2015-12-30T03:00"),
        ),
    }


def commands(given: Input) -> dict[str, tuple[list[str], object]]:
    """Each one's arguments, and its Python counterpart."""
    settings = given.settings | {"filter.edges": []} | given.whole
    (flags, options), run = _job(given.file, settings), partial(whybt.Run, "cli")
    at, fees = given.last["data.end"], {"account.slippage": [0, 1e-6], "rule.entry": [0.5, 0.51]}
    vary = [f"--vary={key}={','.join(map(str, values))}" for key, values in fees.items()]
    live_flags, live = _job(given.file, settings | given.last)
    return {
        "data check": (["data", "check", given.file], lambda: read_candles(given.file)),
        "backtest": (["backtest", *flags, "--out=cli"], lambda: str(whybt.backtest(**options, out="python"))),
        "summary": (["summary", "cli"], lambda: run().summary()),
        "status": (["status", "cli"], lambda: run().status()),
        "trades": (["trades", "cli"], lambda: run().trades()),
        "explain": (["explain", "cli", "9"], lambda: str(run().explain(9))),
        "explain --at": (["explain", "cli", f"--at={at}"], lambda: str(run().explain(at=at))),
        "whatif": (
            ["whatif", "cli", "9", "--candle=close=+1%"],
            lambda: run().whatif(9, candle=["close=+1%"]),
        ),
        "graph": (["graph", "cli", f"--at={at}"], lambda: run().graph(at)),
        "shap importance": (["shap", "importance", "cli"], lambda: run().shap().importance()),
        "export": (["export", "cli", "--out=cli.csv"], lambda: run().export(out="python.csv")),
        "diff": (["diff", "cli", "python"], lambda: run().diff("python")),
        "verify": (["verify", "cli"], lambda: whybt.verify("cli", progress=False)),
        "report": (["report", "cli"], lambda: run().report()),
        "check": (["check", *flags], lambda: whybt.check(**options)),
        "sweep": (
            ["sweep", *flags, *vary, "--workers=1", "--out=swept"],
            lambda: whybt.sweep(**options, vary=fees, workers=1, out="swept-python"),
        ),
        "robustness": (["robustness", *flags], lambda: str(whybt.robustness(**options))),
        "paper --rehearse": (
            ["paper", f"--rehearse={given.file}", *live_flags[1:], "--out=live"],
            lambda: whybt.paper(rehearse=given.file, overrides=live["overrides"], out="live-python"),
        ),
    }


def time_commands(name: str, given: Input, wanted: list[str]) -> None:
    for command, (arguments, counterpart) in commands(given).items():
        if command in ("backtest", *(wanted or [command])):
            print(
                f"{name} {command:16} {_by_cli(arguments)}, Python {_afresh(counterpart):5.2f} s", flush=True
            )
    run = whybt.Run("cli")
    print(f"{name}: {len(run.equity()):,} candles and {run.summary()['account']['trades']:,} trades")


def time_providers(name: str, given: Input, wanted: list[str]) -> None:
    for provider in wanted or PROVIDERS:
        model = {f"model.{key}": value for key, value in PROVIDERS[provider].items()}
        flags, options = _job(given.file, given.settings | model | {"filter.edges": []} | given.last)
        by_cli = _by_cli(["backtest", *flags, f"--out=cli-{provider}"])
        run = partial(whybt.Run, provider, trust_code=True)
        jobs = {
            "backtest": partial(whybt.backtest, **options, out=provider),
            "explain --at": lambda run=run: run().explain(at=given.last["data.end"]),
            "verify": partial(whybt.verify, provider, trust_code=True, progress=False),
            "report": lambda run=run: run().report(),
        }
        seconds = ", ".join(f"{job} {_afresh(each):5.2f} s" for job, each in jobs.items())
        trades = run().summary()["account"]["trades"]
        print(f"{name} {provider:14} {trades:3} trades, {by_cli}; Python: {seconds}", flush=True)


def _span(start: str, end: str) -> dict[str, str]:
    return {"data.start": start, "data.end": end}


def _job(file: str, settings: dict[str, object]) -> tuple[list[str], dict[str, object]]:
    flags = [f"--set={key}={_toml(value)}" for key, value in settings.items()]
    return [f"--data={file}", *flags], {"data": file, "overrides": settings, "progress": False}


def _toml(value: object) -> str:
    return json.dumps(value, separators=(",", "="))


def _afresh(job, *arguments) -> float:
    """Seconds of CPU, with no cached fit."""
    os.environ["WHYBT_CACHE"] = mkdtemp(dir=Path.cwd())
    return timed(job, *arguments)[1]


def _by_cli(arguments: list[str]) -> str:
    peak = []
    seconds = _afresh(lambda: peak.append(peak_megabytes(*WHYBT, *arguments)))
    return f"CLI {seconds:5.2f} s and {peak[0]:4.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("files", nargs=2, help="4 h candles to 2025-09, and hourly ones to 2024-04")
    parser.add_argument("what", choices=["commands", "providers"])
    parser.add_argument("names", nargs="*", help="only these commands or providers")
    parser.add_argument("--inputs", nargs="+", choices=["4h", "1h", "1m"], default=["4h", "1h", "1m"])
    given = parser.parse_args()
    files = [str(Path(each).resolve()) for each in given.files]
    for name in given.inputs:
        with TemporaryDirectory() as folder, contextlib.chdir(folder):
            job = time_commands if given.what == "commands" else time_providers
            job(name, inputs(*files)[name], given.names)


if __name__ == "__main__":
    main()
