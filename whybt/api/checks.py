"""The look-ahead check, from Python."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from whybt.engine.check import check as run_check
from whybt.engine.config import ConfigSource, Overrides, load_config
from whybt.engine.history import demo_history, load_history
from whybt.engine.plan import Plan
from whybt.engine.symbols import OneSeries, split
from whybt.reports.progress import progress_bars
from whybt.signals.features import FeatureSpec
from whybt.signals.notears import NotearsLinear
from whybt.signals.provider import Provider
from whybt.signals.search import AlphaSearch


def check(
    config: ConfigSource = None,
    *,
    data: OneSeries | None = None,
    overrides: Overrides = (),
    provider: Provider | None = None,
    features: Sequence[FeatureSpec] = (),
    progress: bool = True,
) -> dict[str, Any]:
    """Cut off and change the future, and see whether any earlier feature or score changes.

    Parameters
    ----------
    data
        A file or a DataFrame. Without one, the config's file, or else the demo's synthetic market.
    features
        Test these in place of the config's model.

    Returns the document that `whybt check --json` prints: `passed`, and lists of `faults` and `notes`.
    """
    settings = load_config(config, overrides)
    if features:
        provider = NotearsLinear(features, AlphaSearch())
        settings = load_config(settings, "filter.edges=")
    settings, frame = split(settings if data is None else settings.model_copy(update={"symbols": {}}), data)[
        0
    ]
    history = (
        load_history(settings.data, frame) if frame is not None or settings.data.file else demo_history(0)
    )
    with progress_bars(enabled=progress) as report:
        return run_check(
            lambda: Plan.of(settings, deepcopy(provider)), history, report, features_only=bool(features)
        )
