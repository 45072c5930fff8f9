"""whybt robustness"""

from typer import Typer

app = Typer()
