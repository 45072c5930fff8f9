"""Which rows can share their fits.

Only settings that are listed here are taken to leave a model alone. So a new one costs time, never correctness.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, cast

from whybt.arrays import Bools, Floats
from whybt.engine.config import Config
from whybt.engine.plan import Plan
from whybt.market.candles import Candles
from whybt.signals.notears import Notears
from whybt.signals.provider import Model, Provider, Unit
from whybt.signals.remembered import digest

# These exist only in the strategy, so the array scorer cannot tell their values apart.
STRATEGY_ONLY = {
    *("stops.stop_loss", "stops.take_profit", "stops.trailing_stop", "stops.wait_for_new_signal"),
    *("sizing.fraction", "sizing.target_volatility", "sizing.max_volatility"),
    *("guards.max_drawdown", "guards.max_daily_loss"),
    *("account.cash", "account.lot_step", "account.min_order"),
}
# A fit sees these only if it asks for trial returns, as the alpha search does.
COSTS = {"account.fee", "account.slippage", "rule.entry", "rule.exit", "rule.min_return", "rule.exit_return"}
# These are applied to a fitted model's edges.
_FIXED_FILTER = {"edges", "match", "edge_threshold"}


def has_fixed_filter(config: Config) -> bool:
    changed = config.filter.model_dump(exclude_defaults=True).keys()
    return not config.filter.selects and changed <= {*_FIXED_FILTER, "graph"}


def settings_in(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each dotted key with its value as text, since to a model 1, 1.0 and True can be three things."""
    for name, value in document.items():
        if isinstance(value, dict):
            yield from settings_in(value, f"{prefix}{name}.")
        else:
            yield prefix + name, repr(value)


def fit_keys(plan: Plan, settings: Mapping[str, str]) -> tuple[str, str]:
    """Rows with equal first keys have equal fits, unless those asked for trial returns and the second differ.

    `settings` are all of the plan's.
    """
    free = STRATEGY_ONLY | COSTS
    if has_fixed_filter(plan.config):
        free |= {f"filter.{name}" for name in _FIXED_FILTER}
    # Asking for an edge, or for a volatility, can add a model.
    added = [plan.panel.graph is not None, plan.panel.volatility is not None]
    family = digest([added, sorted(each for each in settings.items() if each[0] not in free)])
    return family, " ".join(settings[key] for key in sorted(COSTS))


class SolverPaths:
    """Fees and thresholds change which alpha wins, and not the solution for any alpha. So those are kept."""

    def __init__(self) -> None:
        self._found: dict[tuple[object, ...], list[Model]] = {}

    def shared_by(self, role: str, provider: Provider | None) -> Provider | None:
        """`provider` must have the settings and the table of all that had its role before it."""
        if not (isinstance(provider, Notears) and type(provider).__module__.startswith("whybt.")):
            return provider

        def solve(inputs: Floats, labels: Bools, alphas: Sequence[float]) -> list[Model]:
            # Enough to tell windows and resamples of one table apart, and far quicker than a hash of all rows.
            key = (role, inputs[[0, -1]].tobytes(), inputs.sum(), labels.tobytes(), *alphas)
            if key not in self._found:
                self._found[key] = provider.solve(inputs, labels, alphas)
            return self._found[key]

        sharing: Any = copy(provider)
        sharing.solve = solve
        return cast(Provider, sharing)


@dataclass(frozen=True)
class WatchedPlan(Plan):
    """It notes in `asked` when a fit asks for trial returns, and so depends on the costs and the rule."""

    asked: set[bool] = field(default_factory=set)

    @classmethod
    def sharing(cls, plan: Plan, paths: SolverPaths) -> WatchedPlan:
        roles: dict[str, Any] = {
            each: paths.shared_by(each, getattr(plan.panel, each)) for each in ("signal", "graph")
        }
        return cls(plan.config, replace(plan.panel, **roles), plan.explainers)

    def score_trials(self, candles: Candles, rows: slice, scores: Floats, unit: Unit) -> Floats:
        self.asked.add(True)
        return super().score_trials(candles, rows, scores, unit)
