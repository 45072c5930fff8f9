"""whybt sweep"""

from typer import Typer

app = Typer()
