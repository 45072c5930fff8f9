"""Paths as users type them."""

import os
from pathlib import Path


def user_path(text: str | os.PathLike[str]) -> Path:
    # Path.expanduser raises for a name such as "~draft.csv".
    return Path(os.path.expanduser(text))  # noqa: PTH111
