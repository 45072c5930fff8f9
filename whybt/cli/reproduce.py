"""whybt reproduce PAPER"""

from typer import Typer

app = Typer(no_args_is_help=True, help="Run a paper's experiments, and show its figures beside ours.")
