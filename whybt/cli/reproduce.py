"""whybt reproduce PAPER"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import whybt
from whybt.cli.options import AsJson, Overrides, Overwrite
from whybt.reports.terminal import show

if TYPE_CHECKING:
    from whybt.api.reproduced import Reproduced

app = Typer(no_args_is_help=True, help="Run a paper's experiments, and show its figures beside ours.")

Folder = Annotated[Path, Option(metavar="FOLDER", help="Where the page and its tables go.")]
Quick = Annotated[bool, Option("--quick", help="Tiny models and few samples, as a test that takes seconds.")]


@app.command()
def open_filter(
    data: Annotated[
        str, Option(metavar="FILE", help="Candles. The paper's are Binance's BTC/USDT 4 h from 2018.")
    ],
    out: Folder = Path("runs/open-filter"),
    end: Annotated[
        str | None,
        Option(metavar="YYYY-MM", help="The last test month. Default: the paper's, or the data's last."),
    ] = None,
    overrides: Overrides = None,
    lstm: Annotated[bool, Option(help="Train the LSTM benchmark, which takes minutes.")] = True,
    quick: Quick = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """The Open filter: choose a window and an edge on 48 months, then test on 12. The same command resumes."""
    found = whybt.reproduce_open_filter(
        data, out=out, end=end, overrides=overrides or (), lstm=lstm, quick=quick, overwrite=overwrite
    )
    _show(found, as_json)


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
    _show(found, as_json)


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
    _show(found, as_json)


@app.command()
def cryptomle(
    data: Annotated[
        list[str], Option(metavar="PATH", help="A file of one coin's candles, or a folder. Repeatable.")
    ],
    onchain: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A Coin Metrics file such as btc.csv, or a folder. Repeatable."),
    ] = None,
    out: Folder = Path("runs/cryptomle"),
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """XGBoost with SHAP through time, on market, technical and on-chain features."""
    found = whybt.reproduce_cryptomle(
        data, onchain=onchain or (), out=out, overrides=overrides or (), overwrite=overwrite
    )
    _show(found, as_json)


def _show(found: Reproduced, as_json: bool) -> None:
    show(found.results, lambda _: repr(found), as_json=as_json)
