"""Paths as users type them, and the cache folder."""

import os
from pathlib import Path


def user_path(text: str | os.PathLike[str]) -> Path:
    # Path.expanduser raises for a name such as "~draft.csv".
    return Path(os.path.expanduser(text))  # noqa: PTH111


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("WHYBT_CACHE") or user_cache_path("whybt"))
