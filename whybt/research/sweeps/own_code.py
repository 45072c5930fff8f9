"""The user's own modules and trained models that a config names. A cluster's workers get a copy of each."""

import ast
import json
import re
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path, PurePosixPath, PureWindowsPath

from whybt.engine.config import Config, load_config, paths_of
from whybt.jsontext import compact_json
from whybt.paths import user_path
from whybt.signals.remembered import digest

# The content of each file, by its path below the folder that it is imported from.
Files = Mapping[str, bytes]

_installing = threading.Lock()
_installed: dict[str, bytes] = {}


def model_texts(config: Config) -> set[str]:
    """Each text among its models' settings, and so each name of code that they import."""
    sections = [each.model_dump() for each in (config.model, config.filter.graph) if each]
    return set(map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', compact_json(sections))))


def import_paths(config: Config) -> frozenset[str]:
    return frozenset(
        each for each in model_texts(config) if re.fullmatch(r"[^\W\d][\w.]*:[^\W\d][\w.]*", each)
    )


def model_files(config: Config) -> dict[str, str]:
    """The path of each setting that names a trained model."""
    return {key: path for key, path in paths_of(config).items() if key.startswith(("model.", "filter."))}


def own_files(config: Config) -> Files:
    """Its trained models, its modules from beside it or the running script, and what they import from there."""
    roots = {Path(each or ".").resolve() for each in (config.plugins.folder, sys.path[0])}
    models = [each for each in model_files(config).values() if user_path(each).is_file()]
    files = {_copy_of(each): user_path(each).read_bytes() for each in models}
    waiting, seen = {each.partition(":")[0] for each in import_paths(config)}, set[str]()
    while waiting:
        seen.add(name := waiting.pop())
        for root, path in _sources(name, roots):
            if (relative := path.relative_to(root).as_posix()) not in files:
                files[relative] = path.read_bytes()
                waiting |= set(_imports(files[relative], relative)) - seen
    return files


def install(files: Files) -> None:
    """Make `files` what this process imports, in place of any earlier version."""
    with _installing:
        if all(_installed.get(name) == content for name, content in files.items()):
            return
        for name, content in files.items():
            path = Path(_home().name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            # A compiled file is trusted if its source has the same size and the same second.
            for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
                compiled.unlink()
        packages = {PurePosixPath(name).parts[0].removesuffix(".py") for name in files}
        for module in [each for each in list(sys.modules) if each.partition(".")[0] in packages]:
            del sys.modules[module]
        invalidate_caches()
        _installed.update(files)


def with_copies(config: Config) -> Config:
    """`config`, reading the installed copies of its trained models where there are any."""
    names = {key: _copy_of(path) for key, path in model_files(config).items()}
    copies = {key: str(Path(_home().name, name)) for key, name in names.items() if name in _installed}
    return load_config(config, copies) if copies else config


def _copy_of(model_file: str) -> str:
    # A Windows path splits at both kinds of slash, so every system gives the same name.
    return f"trained-{digest([model_file])[:12]}/{PureWindowsPath(model_file).name}"


@cache
def _home() -> tempfile.TemporaryDirectory[str]:
    home = tempfile.TemporaryDirectory(prefix="whybt-code-")
    sys.path.insert(0, home.name)
    return home


def _sources(module: str, roots: set[Path]) -> Iterator[tuple[Path, Path]]:
    """The files that importing `module` runs, if it is imported from one of `roots`."""
    top, *inner = module.split(".")
    for root in roots if top not in ("whybt", "__main__") else ():
        places = [root.joinpath(top, *inner[:depth]) for depth in range(len(inner) + 1)]
        paths = [path for each in places for path in (each / "__init__.py", each.with_suffix(".py"))]
        if (found := [path for path in paths if path.is_file()]) and (spec := find_spec(top)):
            origins = [spec.origin or "", *(spec.submodule_search_locations or ())]
            if any(Path(each).absolute().parent.resolve() == root for each in origins if each):
                yield from ((root, path) for path in found)


def _imports(source: bytes, path: str) -> Iterator[str]:
    """Every name that may be a module, also of imports inside functions."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return  # Importing it gives the better message.
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = PurePosixPath(path).parts[: -node.level] if node.level else ()
            yield from (".".join(filter(None, [*package, node.module, each.name])) for each in node.names)
