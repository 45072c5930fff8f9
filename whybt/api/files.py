"""Writing the files that a user asks for, without replacing one unasked."""

from pathlib import Path

from whybt.errors import InputError


def claim(path: Path, overwrite: bool, endings: tuple[str, ...] = (".html", ".htm")) -> None:
    """Check that a file can be written, before the work and not after it. By default it is a page."""
    if endings and path.suffix.lower() not in endings:
        raise InputError(f"Choose a name that ends in {endings[0]}, which {path.name} does not.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another --out, or replace it with --overwrite.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {path.parent}: {error.strerror}.") from None


def claim_folder(folder: Path, overwrite: bool) -> Path:
    """The same for a report with its tables, whose names only the work tells. Returns the report's path."""
    for path in (
        folder / "report.html",
        *folder.glob("*.html"),
        *folder.glob("*.csv"),
        folder / "results.json",
    ):
        claim(path, overwrite, ())
    return folder / "report.html"


def save(path: Path, content: bytes, *, overwrite: bool) -> None:
    claim(path, overwrite, ())
    try:
        with path.open("wb" if overwrite else "xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
