"""Several providers as one: a weighted mean of their scores, or a vote."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from whybt.arrays import Floats, Ints
from whybt.errors import InputError
from whybt.signals.fitted import Fitted
from whybt.signals.provider import Model, Provider, listed
from whybt.signals.shapley import Attribution, Background, typical
from whybt.signals.stored import State, restore
from whybt.signals.table import Layout
from whybt.signals.training import Training

Method = Literal["mean", "vote"]
_SUREST = 1 - 1e-12


@dataclass(frozen=True, eq=False)
class Combination(Model):
    """`scales` put the members' scores on one scale, and `weights` sum to 1.

    A mean `of_chances` is the log-odds of the members' mean probability. Each member enters it with a positive
    factor, and so do its SHAP values. A vote's score is the weighted median, which is above a threshold just
    when a majority's are. So its explanation is that of the member with the casting vote.
    """

    method: Method
    members: Sequence[Fitted]
    weights: Floats
    scales: Floats
    of_chances: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "layout", self._layout)

    def score(self, inputs: Floats) -> Floats:
        scores = self._scores(inputs)
        return np.asarray((scores * self._shares(scores)).sum(axis=1))

    def attribute(self, one: Floats, background: Background) -> Attribution:
        scores, layout = self._scores(one[None]), self._layout
        shares, count = self._shares(scores)[0], len(layout.features)
        base_value, values, variances, methods = 0.0, np.zeros(count), np.zeros(count), []
        usual = typical(background())
        for member, factor in zip(self.members, (shares * self.scales).tolist(), strict=True):
            if factor:
                part = member.attribute(
                    layout.narrow(one, member.layout), partial(self._own, background, member)
                )
                places = np.array([layout.features.index(name) for name in member.layout.features], int)
                base_value += factor * part.base_value
                values[places] += factor * part.values
                variances[places] += 0 if part.errors is None else (factor * part.errors) ** 2
                # A forecaster compares with windows at the decision's own price level.
                usual[places] = part.typical
                methods.append(part.method)
        members = [
            {"score": score, "weight": weight, "share": share}
            for score, weight, share in zip(scores[0], self.weights, shares, strict=True)
        ]
        how = "weighted mean of" if self.method == "mean" else "the casting vote's"
        errors = np.sqrt(variances) if variances.any() else None
        method = f"{how}: {'; '.join(methods)}"
        return Attribution(method, base_value, values, usual, errors, {"members": members})

    def details(self) -> dict[str, Any]:
        mixed = {"event": "a rise"} if len({member.horizon for member in self.members}) > 1 else {}
        return {
            "method": self.method,
            "members": [member.model.details() for member in self.members],
            **mixed,
        }

    def state(self) -> State:
        numbers = {
            "weights": self.weights,
            "scales": self.scales,
            "members": [m.state() for m in self.members],
        }
        return {"kind": "combined", "method": self.method, "of_chances": self.of_chances, **numbers}

    @classmethod
    def from_state(cls, state: State, restorers: Sequence[Callable[[State], Model]] = ()) -> Combination:
        members = list(
            map(
                Fitted.from_state,
                state["members"],
                restorers or [restore] * len(state["members"]),
                strict=True,
            )
        )
        return cls(
            state["method"],
            members,
            np.array(state["weights"]),
            np.array(state["scales"]),
            state["of_chances"],
        )

    @cached_property
    def _layout(self) -> Layout:
        return _union([member.layout for member in self.members])

    def _own(self, background: Background, member: Fitted) -> Floats:
        return self._layout.narrow(background(), member.layout)

    def _scores(self, inputs: Floats) -> Floats:
        scores = [member.score(self._layout.narrow(inputs, member.layout)) for member in self.members]
        return np.asarray(np.column_stack(scores) * self.scales)

    def _shares(self, scores: Floats) -> Floats:
        """How much of each member's score goes into the result."""
        if self.method == "mean" and self.of_chances:
            # Log-odds have no bound, so in their mean one sure member would overrule all others.
            leans = np.tanh(scores / 2)
            lean = (leans * self.weights).sum(axis=1, keepdims=True).clip(-_SUREST, _SUREST)
            return self.weights * _ratio(leans, scores, 0.5) * _ratio(2 * np.arctanh(lean), lean, 2.0)
        if self.method == "mean":
            return np.broadcast_to(self.weights, scores.shape)
        order: Ints = scores.argsort(axis=1, kind="stable")
        # The lowest score that has half of the weight at or below it, so a tie is no majority.
        middle = (self.weights[order].cumsum(axis=1) >= 0.5 - 1e-12).argmax(axis=1)
        return np.asarray(np.eye(len(self.members))[order[np.arange(len(order)), middle]])


class Combined(Provider):
    """A weighted mean of several providers' probabilities or forecasts, or with `method="vote"`, their majority.

    Members that all forecast returns at one horizon stay returns. Otherwise all are put in log-odds.
    """

    # Each member fills in missing values for itself.
    takes_missing = True

    def __init__(
        self, members: Sequence[Provider], *, method: Method = "mean", weights: Sequence[float] | None = None
    ) -> None:
        if strangers := [each for each in members if not isinstance(each, Provider)]:
            raise InputError(
                f"{strangers[0]!r} is not a whybt.Provider. Wrap an estimator in whybt.SklearnProvider."
            )
        shares = (
            np.ones(len(members)) if weights is None or not len(weights) else np.array(weights, dtype=float)
        )
        if len(members) < 2 or len(shares) != len(members) or not (shares > 0).all():
            raise InputError("A combination needs two members or more, and a positive weight for each.")
        if method not in ("mean", "vote"):
            raise InputError(f"Members combine by 'mean' or by 'vote', not by {method!r}.")
        self._members, self._method, self._weights = members, method, shares / shares.sum()
        units = {member.unit for member in members}
        if "volatility" in units or (method == "mean" and "margin" in units):
            raise InputError(
                "A member's score has no scale in common with the others. A mean takes probabilities and "
                "forecast returns. A vote also takes margins, and neither takes a volatility."
            )
        self.horizon = max(member.horizon for member in members)
        alike = all(member.unit == "return" and member.horizon == self.horizon for member in members)
        self.unit = "margin" if "margin" in units else "return" if alike else "log-odds"
        self.features = [spec for member in members for spec in listed(member.features)]
        self.lookback = _union([member.layout for member in members]).lookback
        self.min_rows, self.delay = max(m.min_rows for m in members), max(m.delay for m in members)
        self.trained_until = max(member.trained_until or 0 for member in members) or None

    def fit(self, training: Training) -> Combination:
        scales = np.array([self._scale(member, training) for member in self._members])
        return Combination(
            self._method,
            list(map(training.fit, self._members)),
            self._weights,
            scales,
            self.unit == "log-odds",
        )

    def restore(self, state: State) -> Combination:
        return Combination.from_state(state, [member.restore for member in self._members])

    def _scale(self, member: Provider, training: Training) -> float:
        """If returns scatter about the forecast as a logistic with the training deviation, this gives log-odds."""
        if member.unit != "return" or self.unit == "return":
            return 1.0
        deviation = training.both.returns[:, member.horizon - 1].std() if training.both else 0.0
        return float(np.pi / np.sqrt(3) / deviation) if deviation else 1.0


def _ratio(above: Floats, below: Floats, at_zero: float) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(above.shape, at_zero), where=below != 0))


def _union(layouts: Sequence[Layout]) -> Layout:
    names = tuple(dict.fromkeys(name for layout in layouts for name in layout.features))
    return Layout(names, max(layout.lookback or 0 for layout in layouts) or None)
