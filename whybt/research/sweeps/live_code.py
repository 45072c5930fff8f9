"""Tells when code has changed that has no file to itself: a script's, a notebook's, or a provider object's."""

import dis
import gc
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType

from whybt.signals.remembered import digest

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF")
# Other libraries' objects are not looked into, since a logger or a stream leads to all of a notebook.
_HOLDERS = (list, tuple, dict, partial, property, staticmethod, classmethod, MethodType, CellType)


def fingerprint(root: object) -> str:
    """Of the user's functions and classes that `root` reaches, and the numbers and texts that they name.

    Comments and the rest of their file play no part. Nor does state, such as a count of fits.
    """
    steps, named = list[list[tuple[str, str]]](), list[tuple[str, object]]()
    waiting, seen = [root], dict[int, object]()
    while waiting:
        if _is_constant(part := waiting.pop()) or id(part) in seen:
            continue
        seen[id(part)], known = part, len(named)
        if isinstance(part, FunctionType):
            waiting += [part.__closure__, vars(part)]
            if _is_own(part):
                steps.append(list(_steps(part.__code__)))
                named += _named_by(part, steps[-1])
        elif isinstance(part, type):
            waiting += part.__bases__
            if _is_own(part):
                named += [each for each in vars(part).items() if callable(each[1]) or each[0][:2] != "__"]
        elif isinstance(part, _HOLDERS) or _is_looked_into(type(part)):
            waiting += gc.get_referents(part)
        waiting += [value for _, value in named[known:]]
    state = {name for each in steps for action, name in each if action in _ASSIGNMENTS}
    constants = [f"{name}={value!r}" for name, value in named if _is_constant(value) and name not in state]
    return digest([sorted(steps), sorted(constants)])


def _named_by(function: FunctionType, steps: list[tuple[str, str]]) -> list[tuple[str, object]]:
    """Its globals, the variables of the functions around it, and its defaults."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    return [
        *((name, function.__globals__.get(name)) for action, name in steps if action == "LOAD_GLOBAL"),
        *((name, value) for name, cell in cells for value in gc.get_referents(cell)),
        *((f"{function.__qualname__} {place}", value) for place, value in enumerate(defaults)),
    ]


def _steps(code: CodeType) -> Iterator[tuple[str, str]]:
    """Its instructions, without line numbers or addresses."""
    for step in dis.get_instructions(code):
        if isinstance(value := step.argval, CodeType):
            yield from _steps(value)
        elif isinstance(value, frozenset):
            # A set's order differs from one process to the next.
            yield step.opname, str(sorted(map(repr, value)))
        else:
            yield step.opname, repr(value) if step.opcode in dis.hasconst else str(value)


def _is_own(part: type | FunctionType) -> bool:
    module = str(part.__module__)
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or bool(file and not file.startswith(_LIBRARIES) and module[:6] != "whybt.")


def _is_looked_into(kind: type) -> bool:
    """A scikit-learn pipeline may hold the user's own steps."""
    return _is_own(kind) or kind.__module__.startswith(("whybt.", "sklearn."))


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, str | int | float | None)
