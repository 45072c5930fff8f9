"""The [rule] section: the scores above which the signal is up, and at or below which it is down."""

import math
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from whybt.arrays import Bools, Floats, Ints
from whybt.errors import InputError
from whybt.settings import Settings

if TYPE_CHECKING:
    from whybt.signals.provider import Unit

Direction = Literal["up", "neutral", "down"]


class Thresholds(NamedTuple):
    """In the score's unit. Between the two the signal is neutral, and the position stays as it is."""

    entry: float = 0.0
    exit: float = 0.0

    def direction(self, score: float) -> Direction:
        return "up" if score > self.entry else "neutral" if score > self.exit else "down"

    def signs(self, scores: Floats) -> Ints:
        """1 for up, 0 for neutral and -1 for down."""
        return (scores > self.entry).astype(np.int64) - (scores <= self.exit)

    def held(self, scores: Floats) -> Bools:
        """Whether a position is held after each score, from a flat start, along the last axis."""
        up = scores > self.entry
        if self.entry == self.exit:
            return up
        kept = ~(scores <= self.exit)
        kept[..., :1] = up[..., :1]
        # As in adding two binary numbers: up makes a carry, neutral hands it on and down ends it.
        makes, keeps = (int.from_bytes(np.packbits(each, bitorder="little"), "little") for each in (up, kept))
        carries = ((makes + keeps) ^ makes ^ keeps) >> 1
        packed = np.frombuffer(carries.to_bytes(up.size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=up.size, bitorder="little").view(bool).reshape(up.shape)


class RuleSettings(Settings):
    """When a signal is strong enough to trade. A band between entry and exit saves fees."""

    entry: float = Field(default=0.5, gt=0, lt=1)
    """For a classifier: buy when the probability of a rise is above this."""

    exit: float = Field(default=0.5, gt=0, lt=1)
    """Sell when it is this or less."""

    min_return: float = Field(default=0.0, gt=-1, lt=1)
    """For a forecaster: buy when the forecast return is above this fraction."""

    exit_return: float = Field(default=0.0, gt=-1, lt=1)
    """Sell when it is this or less."""

    @model_validator(mode="after")
    def _are_ordered(self) -> Self:
        for entry, exit_ in (("entry", "exit"), ("min_return", "exit_return")):
            if getattr(self, entry) < getattr(self, exit_):
                raise InputError(
                    f"{exit_} ({getattr(self, exit_):g}) is above {entry} ({getattr(self, entry):g}), so a "
                    "score between them would both buy and sell."
                )
        return self

    def thresholds(self, unit: Unit) -> Thresholds:
        if unit == "return":
            return Thresholds(self.min_return, self.exit_return)
        if unit == "log-odds":
            return Thresholds(*(math.log(each / (1 - each)) for each in (self.entry, self.exit)))
        return Thresholds()

    def check_use(self, unit: Unit) -> None:
        """A threshold that would be ignored is a mistake."""
        used = {"return": ("min_return", "exit_return"), "log-odds": ("entry", "exit")}.get(unit, ())
        if unused := self.model_dump(exclude_defaults=True).keys() - used:
            remedy = f"Use rule.{used[0]} and rule.{used[1]}." if used else "It takes no thresholds."
            raise InputError(
                f"rule.{min(unused)} does not apply, as this model's score is a {unit}. {remedy}"
            )
