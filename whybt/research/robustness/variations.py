"""The same strategy under settings that someone else might as well have chosen, on the same candles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from whybt.engine.history import History, Progress
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.market.outside import PUBLISHED, STALE_FROM
from whybt.market.spans import MONTH, Span
from whybt.market.times import DAY, HOUR, WEEK, Period
from whybt.research.robustness.tracks import Subject, Track, pinned, with_settings
from whybt.research.walks import Walk
from whybt.signals.search import AlphaSearch
from whybt.signals.settings import NotearsSettings, ObjectSettings

# Above this many models or training rows in one pass, seven more passes are left to the user's choice.
_MOST_FITS, _MOST_ROWS = 400, 1_200_000
_EDGE_THRESHOLDS = (0.01, 0.05, 0.2)


class Variation(NamedTuple):
    """`shift` is how much later each period of the schedule starts."""

    setting: str
    value: str
    overrides: dict[str, Any]
    refits: bool = True
    shift: int = 0


class Varied(NamedTuple):
    """`tracks` has each symbol's. The first result is the strategy as it is set."""

    period: Period
    results: list[tuple[Variation, list[Track]]]
    left_out: list[str]


AS_SET = Variation("as set", "", {}, refits=False)


def variations(plan: Plan) -> list[Variation]:
    learns = any(each.min_rows for each in plan.panel.providers)
    return [*_thresholds(plan), *_alphas(plan), *(_schedules(plan) if learns else ())]


def vary(subjects: Sequence[Subject], refit: bool | None, progress: Progress) -> Varied:
    """Unless `refit` decides it, models are fitted again only where that is known to take seconds."""
    trading, wanted, left_out = subjects[0].walk.trading, variations(subjects[0].plan), []
    if not (_quick(subjects) if refit is None else refit) and any(each.refits for each in wanted):
        names = ", ".join(dict.fromkeys(each.setting for each in wanted if each.refits))
        passes = sum(each.refits for each in wanted)
        left_out.append(f"Not varied: {names}. --refit does it, and fits every model {passes} more times.")
        wanted = [each for each in wanted if not each.refits]
    # A variation that needs more history may delay the common start, but by no more than a quarter of the span.
    latest = trading.start + (trading.end - trading.start) // 4
    starts = [max(_earliest(subject, each) for subject in subjects) for each in wanted]
    if late := [each for each, start in zip(wanted, starts, strict=True) if start > latest]:
        left_out.append(f"Too little history for {', '.join(f'{v.setting} {v.value}' for v in late)}.")
    start = max([trading.start, *(each for each in starts if each <= latest)])
    if start > trading.start and (month := MONTH.period_of(start - 1).end) <= latest:
        start = month
    wanted, results = [AS_SET, *(each for each in wanted if each not in late)], []
    period = Period(start, trading.end)
    for done, variation in enumerate(wanted):
        progress("Varying the settings", done, len(wanted))
        try:
            results.append((variation, [_track(subject, variation, period) for subject in subjects]))
        except InputError as error:
            left_out.append(f"Not possible with {variation.setting} {variation.value}: {error}")
    return Varied(period, results, left_out)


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
            yield Variation("window", f"{length} {unit}", {"walk_forward.train": f"{length} {unit}"})
    # Whole weeks, so that each candle keeps its weekday and hour.
    for weeks in (1, 2, 3) if Span.parse(schedule.refit, HOUR).months else ():
        yield Variation("month boundary", f"day {1 + 7 * weeks}", {}, shift=weeks * WEEK)


def _quick(subjects: Sequence[Subject]) -> bool:
    config, panel = subjects[0].plan.config, subjects[0].plan.panel
    fits = [fit for each in subjects for fit in each.walk.fits]
    used = [config.model] * bool(panel.signal.min_rows)
    used += [config.filter.graph or NotearsSettings()] * bool(panel.graph)
    return (
        all(
            type(each) is NotearsSettings and (each.solver, each.search) == ("whybt", "grid") for each in used
        )
        and not config.filter.bootstrap
        and not (panel.volatility and config.sizing.volatility == "garch")
        and len(fits) <= _MOST_FITS
        and sum(each.rows for each in fits) <= _MOST_ROWS
    )


def _earliest(subject: Subject, variation: Variation) -> int:
    if variation.setting not in ("window", "month boundary"):
        return subject.start
    table = replace(subject.walk.table, candles=_earlier(subject.history, variation.shift).candles)
    walk = with_settings(subject.plan, variation.overrides).walk_forward(table)
    return walk.earliest_start() + variation.shift


def _track(subject: Subject, variation: Variation, period: Period) -> Track:
    plan, shift = with_settings(subject.plan, variation.overrides), variation.shift
    if variation.refits:
        provider = plan.panel.signal if isinstance(plan.config.model, ObjectSettings) else None
        plan = pinned(Plan.of(plan.config, provider), Period(period.start - shift, period.end - shift))
        history = _earlier(subject.history, shift)
        varied = Subject(plan, history, Walk.of(plan, history), period.start - shift)
    else:
        varied = replace(subject, plan=plan, start=period.start)
    track = varied.scored(varied.filter_open) if varied.all_in else varied.traded()
    return replace(track, account=replace(track.account, times=track.account.times + shift))


def _earlier(history: History, shift: int) -> History:
    """Candles dated earlier meet each month's boundary later."""
    candles, outside = history.candles, history.candles.outside
    if outside:
        dated = np.array([name.endswith((PUBLISHED, STALE_FROM)) for name in outside.names])
        outside = replace(outside, values=outside.values - shift * dated)
    return replace(history, candles=replace(candles, time=candles.time - shift, outside=outside))
