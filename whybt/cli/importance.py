"""whybt shap: what a run's models leaned on."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import whybt
from whybt.cli.frames import show_frame
from whybt.cli.options import AsJson, Overwrite, RunArgument, Symbol, TrustCode
from whybt.errors import InputError
from whybt.reports.terminal import SYNTHETIC, say

if TYPE_CHECKING:
    import pandas as pd

    from whybt.research.importance.study import ShapStudy

app = Typer(no_args_is_help=True, help="See what a run's models leaned on, and how that changed.")

By = Annotated[
    Literal["feature", "group", "subcategory", "category"], Option(help="How SHAP values are summed.")
]
Output = Annotated[str, Option(help="score, or a class such as Uptrend.")]
Top = Annotated[int, Option(min=1, help="How many of the most important to show.")]
Persistence = Annotated[float, Option(help="How far down the rankings the overlap looks, between 0 and 1.")]
When = Annotated[str | None, Option(metavar="YYYY-MM", help="A month or a day, included.")]


@app.command()
def importance(
    run: RunArgument,
    by: By = "feature",
    output: Output = "score",
    start: When = None,
    end: When = None,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Rank features by the mean size of their SHAP values in the run's decisions."""
    _answer(
        run, symbol, trust_code, as_json, lambda study: study.importance(output, by, start=start, end=end)
    )


@app.command()
def top(
    run: RunArgument, symbol: Symbol = None, trust_code: TrustCode = False, as_json: AsJson = False
) -> None:
    """Show the top three features of the score and of each class."""
    _answer(run, symbol, trust_code, as_json, lambda study: study.top())


@app.command()
def series(
    run: RunArgument,
    by: By = "feature",
    output: Output = "score",
    top: Top = 10,
    days: Annotated[
        int | None, Option(help="The rolling window. Default: as long as a training window.")
    ] = None,
    of: Annotated[
        Literal["decisions", "training"], Option(help="Or each model's training rows.")
    ] = "decisions",
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Show the rolling mean size of the top features' SHAP values. The table has the last row of each month."""

    def rows(study: ShapStudy) -> pd.DataFrame:
        found = study.series(output, by, top=top, days=days, of=of)
        return found if as_json else found[~found.index.map(lambda time: f"{time:%Y-%m}").duplicated("last")]

    _answer(run, symbol, trust_code, as_json, rows)


@app.command()
def beeswarm(
    run: RunArgument,
    at: Annotated[str, Option(metavar="TIME", help="A month, a day or a UTC time.")],
    output: Output = "score",
    top: Top = 10,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Show how the SHAP values of a date's model spread over its training rows. --json has every point."""

    def rows(study: ShapStudy) -> pd.DataFrame:
        points = study.beeswarm(at, output, top=top)
        spread = points.assign(size=points["shap"].abs()).groupby("feature", sort=False)
        figures = spread.agg(
            training_rows=("shap", "size"),
            mean_size=("size", "mean"),
            lowest=("shap", "min"),
            median=("shap", "median"),
            highest=("shap", "max"),
        )
        return points if as_json else figures

    _answer(run, symbol, trust_code, as_json, rows)


@app.command()
def drift(
    run: RunArgument,
    by: By = "feature",
    output: Output = "score",
    threshold: Annotated[float, Option(help="The overlap below which a model has drifted.")] = 0.5,
    persistence: Persistence = 0.9,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """List the models whose ranking parted from the last one's. --json has every model."""

    def rows(study: ShapStudy) -> pd.DataFrame:
        found = study.drift(output, by, threshold=threshold, persistence=persistence)
        if not as_json:
            say(f"{found['drifted'].sum():,} of {len(found):,} refits have an overlap below {threshold:g}.")
        return found if as_json else found[found["drifted"].astype(bool)].drop(columns="drifted")

    _answer(run, symbol, trust_code, as_json, rows)


@app.command()
def overlap(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Runs' folders or database URLs.")],
    by: Annotated[
        Literal["feature", "subcategory", "category"] | None,
        Option(help="Default: feature, or for one coin all three."),
    ] = None,
    output: Annotated[str | None, Option(help="For several coins: score, the default, or a class.")] = None,
    periods: Annotated[
        int | None, Option(help="For one coin: into how many its decisions are split. Default: 3.")
    ] = None,
    persistence: Persistence = 0.9,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Rank-biased overlap between the coins of several runs, or between one coin's classes and periods."""
    opened = [whybt.Run(run, symbol=symbol, trust_code=trust_code) for run in runs]
    coins = [run.of(market.symbol) for run in opened for market in run.ledger.markets]
    if (periods if len(coins) > 1 else output) is not None:
        raise InputError("--periods is for one coin, and --output for several.")

    def within(study: ShapStudy) -> pd.DataFrame:
        found = study.overlap(3 if periods is None else periods, persistence)
        return found[found["by"] == by] if by else found

    if len(coins) == 1:
        _answer(runs[0], symbol, trust_code, as_json, within)
    else:
        studies = [run.shap() for run in coins]
        show_frame(whybt.overlap_between(studies, output or "score", by or "feature", persistence), as_json)


@app.command()
def dashboard(
    run: RunArgument,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: shap/dashboard.html in the run's folder.")
    ] = None,
    symbol: Symbol = None,
    trust_code: TrustCode = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a page with the SHAP series. A click on a date opens that model's beeswarm."""
    from whybt.reports.progress import progress_bars
    from whybt.research.importance.stored import study_of

    opened = whybt.Run(run, symbol=symbol, trust_code=trust_code)
    if not out:
        if not (ledger := opened.ledger.store.path):
            raise InputError("A run in a database has no folder. Give --out FILE.")
        folder = f"shap-{symbol.upper().replace('/', '-')}" if symbol else "shap"
        out, overwrite = ledger.parent / folder / "dashboard.html", True
    with progress_bars(enabled=True) as progress:
        written = whybt.write_dashboard(study_of(opened.recall, progress), out, overwrite=overwrite)
    say(f"Wrote {written}.")


def _answer(
    run: str,
    symbol: str | None,
    trust_code: bool,
    as_json: bool,
    question: Callable[[ShapStudy], pd.DataFrame],
) -> None:
    from whybt.reports.importance import SAMPLED
    from whybt.reports.progress import progress_bars
    from whybt.research.importance.stored import study_of

    with progress_bars(enabled=True) as progress:
        study = study_of(whybt.Run(run, symbol=symbol, trust_code=trust_code).recall, progress)
        for note in (*[SYNTHETIC] * study.synthetic, *[SAMPLED] * (not study.source.in_bulk)):
            say(note, error=as_json)
        found = question(study)
    show_frame(found, as_json)
