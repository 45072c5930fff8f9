"""whybt reproduce PAPER"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import whybt
from whybt.cli import importance
from whybt.cli.options import AsJson, Overwrite
from whybt.reports.terminal import show

app = Typer(no_args_is_help=True, help="Run a paper's experiments, and show its figures beside ours.")
app.add_typer(importance.reproduce)

Folder = Annotated[Path, Option(metavar="FOLDER", help="Where the page and its tables go.")]
Quick = Annotated[
    bool, Option("--quick", help="Tiny networks and few samples, as a test that takes seconds.")
]


@app.command()
def cnn_lstm(
    data: Annotated[str, Option(metavar="FILE", help="Daily candles. The paper's are coin_Bitcoin.csv.")],
    out: Folder = Path("runs/cnn-lstm"),
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """CNN, LSTM, CNN-LSTM and VAE forecasts of the next close. The same command resumes."""
    found = whybt.reproduce_cnn_lstm(data, out=out, quick=quick, overwrite=overwrite)
    show(found.results, lambda _: repr(found), as_json=as_json)


@app.command()
def counterfactuals(
    data: Annotated[str, Option(metavar="FOLDER", help="A file for each coin, such as BTC_USDT-1d.csv.")],
    out: Folder = Path("runs/counterfactuals"),
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """CryptoForecastCF on four networks and 18 coins. The same command resumes."""
    found = whybt.reproduce_counterfactuals(data, out=out, quick=quick, overwrite=overwrite)
    show(found.results, lambda _: repr(found), as_json=as_json)
