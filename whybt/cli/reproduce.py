"""whybt reproduce PAPER"""

from typer import Typer

from whybt.cli import importance

app = Typer(no_args_is_help=True, help="Run a paper's experiments, and show its figures beside ours.")
app.add_typer(importance.reproduce)
