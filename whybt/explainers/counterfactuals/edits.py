"""Candles as a user changes them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whybt.arrays import Floats
from whybt.errors import InputError, suggest
from whybt.explainers.counterfactuals.possible import CLOSE, HIGH, LOW, OPEN, is_possible
from whybt.market.candles import FIELDS, Candles
from whybt.market.times import readable, timeframe_name

MAX_DEPTH = 5000

_EDIT = re.compile(r"([a-z]+)(?:@(\d{1,9}))?=(?:([-+]\d*\.?\d+)%|(\d*\.?\d+(?:e[-+]?\d{1,2})?))")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")


def edited(
    candles: Candles, edits: Sequence[str], replacements: Candles | None = None
) -> tuple[Candles, int]:
    """`candles` with the changes, and how many from their end the oldest change lies.

    `replacements` stand in for the candles of their times. An edit is such as close=61000, or volume@2=+50%
    for the candle two before the last. A high or a low that was not edited widens to fit.
    """
    actual = np.column_stack(list(candles.columns.values()))
    values, typed = actual.copy(), np.zeros(actual.shape, bool)
    if replacements is not None:
        _replace(values, candles, replacements)
    for edit in edits:
        if not (match := _EDIT.fullmatch(_THOUSANDS.sub("", edit.lower().replace(" ", "")))):
            raise InputError(f"Cannot read the change {edit!r}. Write it like close=61000 or volume@2=+50%.")
        name, lag, percent, value = match.groups()
        if name not in FIELDS:
            raise InputError(f"A candle has no {name}. {suggest(name, FIELDS)}")
        if int(lag or 0) >= len(candles):
            raise InputError(
                f"{edit} reaches back too far: {len(candles) - 1:,} candles came before this one."
            )
        cell = -1 - int(lag or 0), FIELDS.index(name)
        values[cell] = values[cell] * (1 + float(percent) / 100) if percent else float(value)
        typed[cell] = True
    body = values[:, [OPEN, CLOSE]]
    for end, widest in ((HIGH, np.maximum), (LOW, np.minimum)):
        values[:, end] = np.where(
            typed[:, end], values[:, end], widest(values[:, end], widest.reduce(body, axis=1))
        )
    rows = np.flatnonzero((values != actual).any(axis=1))
    if (depth := len(candles) - rows.min(initial=len(candles) - 1)) > MAX_DEPTH:
        raise InputError(f"A change lies {depth:,} candles back, and at most {MAX_DEPTH:,} can be shown.")
    for row in rows:
        if not is_possible(values[row]):
            shown = ", ".join(f"{name} {each:,.8g}" for name, each in zip(FIELDS, values[row], strict=True))
            raise InputError(
                f"The changed candle of {readable(candles.time[row])} is impossible: {shown}. Prices must be "
                "positive, with open and close between low and high, and volume must not be negative."
            )
    return replace(candles, **dict(zip(FIELDS, values.T.copy(), strict=True))), int(depth)


def _replace(values: Floats, candles: Candles, replacements: Candles) -> None:
    # A few scattered rows can look like longer candles, but three in step are taken at their word.
    longer = replacements.timeframe > candles.timeframe and len(replacements) > 2 and not replacements.gaps()
    if longer or replacements.timeframe % candles.timeframe:
        theirs, own = (timeframe_name(each.timeframe) for each in (replacements, candles))
        raise InputError(f"The changed candles are of {theirs}, and the run's of {own}.")
    # Later ones were not known at the decision, so a whole edited file will do.
    known = replacements[: int(replacements.time.searchsorted(candles.time[-1], side="right"))]
    rows = candles.time.searchsorted(known.time)
    if not len(known) or (candles.time[rows] != known.time).any():
        first = next(iter(known.time[candles.time[rows] != known.time]), replacements.time[0])
        raise InputError(
            f"The decision knew no candle that opened at {readable(first)} UTC. Its last opened at "
            f"{readable(candles.time[-1])}."
        )
    values[rows] = np.column_stack(list(known.columns.values()))
