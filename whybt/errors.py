"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause and the remedy."""


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to `wrong`, or all choices when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    word = str(wrong).casefold()
    close = get_close_matches(word, by_folded)
    # A name is more often cut short than mistyped.
    if nearest := [each for each in by_folded if each in close and each.startswith(word)] or close:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {', '.join(by_folded.values())}."
