"""Writing the files that a user asks for, without replacing one unasked."""

from pathlib import Path

from whybt.errors import InputError


def claim(page: Path, overwrite: bool) -> None:
    """Check that a page can be written, before the work and not after it."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A page's name ends in .html, and {page.name} does not.")
    if page.exists() and not overwrite:
        raise InputError(f"{page} already exists. Choose another --out, or replace it with --overwrite.")
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {page.parent}: {error.strerror}.") from None


def save(path: Path, content: bytes, *, overwrite: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if overwrite else "xb") as file:
            file.write(content)
    except OSError as error:
        hint = " Replace it with --overwrite." if path.is_file() and not overwrite else ""
        raise InputError(f"Cannot write {path}: {error.strerror}.{hint}") from None
