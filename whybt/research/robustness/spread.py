"""The strategy under each variation of its settings, on the same candles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from whybt.engine.history import History, Progress
from whybt.engine.plan import Plan
from whybt.errors import InputError
from whybt.market.outside import PUBLISHED, STALE_FROM
from whybt.market.spans import MONTH
from whybt.market.times import YEAR, Period, iso
from whybt.research.calendar import Calendar
from whybt.research.robustness.timing import timing_gains
from whybt.research.robustness.tracks import Subject, Track, pinned, together, with_settings
from whybt.research.robustness.variations import AS_SET, Variation, variations
from whybt.research.walks import Walk
from whybt.signals.settings import NotearsSettings, ObjectSettings

# Above this many models or training rows in one pass, seven more passes are left to the user's choice.
_MOST_FITS, _MOST_ROWS = 400, 1_200_000


class Spread(NamedTuple):
    """Each result has a track for each symbol. The first is the strategy as it is set."""

    period: Period
    results: list[tuple[Variation, list[Track]]]
    left_out: list[str]

    def document(self) -> dict[str, Any]:
        if len(self.results) < 2:
            return {
                "skipped": " ".join(self.left_out) or "The strategy has none of the settings that are varied."
            }
        rows = [_row(variation, tracks) for variation, tracks in self.results]
        return {
            "start": iso(self.period.start),
            "end": iso(self.period.end),
            "rows": rows,
            "left_out": self.left_out,
        }


def vary(subjects: Sequence[Subject], refit: bool | None, progress: Progress) -> Spread:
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
    return Spread(period, results, left_out)


def _row(variation: Variation, tracks: list[Track]) -> dict[str, Any]:
    account = together(tracks)
    months = max(12 * int(account.times[-1] - account.times[0]) / YEAR, 1)
    return {
        "setting": variation.setting,
        "value": variation.value,
        "monthly_return": float(account.value[-1] / account.value[0]) ** (1 / months) - 1,
        "timing": float(timing_gains(tracks, Calendar.of(account, "D")).sum()) / months,
        "round_trips": account.round_trips,
    }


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
    track = varied.scored(varied.filter_open) if subject.all_in else varied.traded
    return replace(track, account=replace(track.account, times=track.account.times + shift))


def _earlier(history: History, shift: int) -> History:
    """Candles dated earlier meet each month's boundary later."""
    candles, outside = history.candles, history.candles.outside
    if outside:
        dated = np.array([name.endswith((PUBLISHED, STALE_FROM)) for name in outside.names])
        outside = replace(outside, values=outside.values - shift * dated)
    return replace(history, candles=replace(candles, time=candles.time - shift, outside=outside))
