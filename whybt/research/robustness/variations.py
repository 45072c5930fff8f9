"""Settings that someone else might as well have chosen, one change at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from whybt.engine.plan import Plan
from whybt.market.spans import Span
from whybt.market.times import DAY, HOUR, WEEK
from whybt.signals.search import AlphaSearch
from whybt.signals.settings import NotearsSettings

_EDGE_THRESHOLDS = (0.01, 0.05, 0.2)


class Variation(NamedTuple):
    """`shift` is how much later each period of the schedule starts."""

    setting: str
    value: str
    overrides: dict[str, Any]
    refits: bool = True
    shift: int = 0


AS_SET = Variation("as set", "", {}, refits=False)


def variations(plan: Plan) -> list[Variation]:
    learns = any(each.min_rows for each in plan.panel.providers)
    return [*_thresholds(plan), *_alphas(plan), *(_schedules(plan) if learns else ())]


def _thresholds(plan: Plan) -> Iterator[Variation]:
    config, rule = plan.config, plan.config.rule
    own = config.filter.edge_threshold
    for each in (own / 2, own * 2) if own else _EDGE_THRESHOLDS:
        if config.filter.edges:
            # An edge's stability is measured at one threshold.
            changes = {"filter.edge_threshold": each}
            yield Variation("edge threshold", f"{each:g}", changes, refits=bool(config.filter.bootstrap))
    bands = {"log-odds": ("entry", "exit", 0.005), "return": ("min_return", "exit_return", 0.0005)}
    if band := bands.get(plan.panel.signal.unit):
        entry, exit_, step = band
        for width in (step, 2 * step):
            high, low = getattr(rule, entry) + width, getattr(rule, exit_) - width
            changes = {f"rule.{entry}": high, f"rule.{exit_}": low}
            yield Variation("entry, exit", f"{high:g}, {low:g}", changes, refits=False)


def _alphas(plan: Plan) -> Iterator[Variation]:
    config = plan.config
    section, search = "model", config.model
    if not isinstance(search, AlphaSearch) and plan.panel.graph:
        section, search = "filter.graph", config.filter.graph or NotearsSettings()
    if isinstance(search, AlphaSearch):
        high, low = search.alpha_max, search.alpha_min
        # A wide range loses a decade at either end, and a narrow one moves.
        moved = (high * 3, low * 3), (high / 3, low / 3)
        for most, least in ((high, low * 10), (high / 10, low)) if high >= 100 * low else moved:
            changes = {f"{section}.alpha_max": most, f"{section}.alpha_min": least}
            yield Variation("alpha range", f"{least:.3g} to {most:.3g}", changes)


def _schedules(plan: Plan) -> Iterator[Variation]:
    schedule = plan.config.walk_forward
    train = Span.parse(schedule.train)
    unit, size = ("days", DAY) if train.length >= 3 * DAY else ("hours", HOUR)
    count, unit = (train.months, "months") if train.months else (train.length / size, unit)
    for length in (min(round(count * 0.8), round(count) - 1), max(round(count * 1.2), round(count) + 1)):
        if length > 0:
            span = f"{length} {unit[:-1] if length == 1 else unit}"
            yield Variation("window", span, {"walk_forward.train": span})
    # Whole weeks, so that each candle keeps its weekday and hour.
    for weeks in (1, 2, 3) if Span.parse(schedule.refit, HOUR).months else ():
        yield Variation("month boundary", f"day {1 + 7 * weeks}", {}, shift=weeks * WEEK)
