"""CryptoMLE's dashboard: the SHAP series, and the beeswarm of the model of any date that is clicked in it."""

import zlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from whybt.jsontext import compact_json
from whybt.research.importance.overlap import DEPTH
from whybt.research.importance.rankings import largest
from whybt.research.importance.study import PAPERS_LEVELS, Basis, ShapStudy
from whybt.research.importance.values import spaced

_POINTS = 3000
# The most models that get a beeswarm: of those that explain many inputs at once, and of the others.
_SWARMS = 3000, 6
_STEPS = 63


def packed(
    study: ShapStudy, outputs: Sequence[str] = (), levels: Sequence[str] = PAPERS_LEVELS
) -> dict[str, str]:
    """All that the dashboard shows of one run, deflated."""
    outputs, in_bulk = outputs or study.outputs, study.source.in_bulk
    bases: tuple[Basis, ...] = ("decisions", "training") if in_bulk else ("decisions",)
    series = {
        of: {each: {by: _lines(study.series(each, by, of=of)) for by in levels} for each in outputs}
        for of in bases
    }
    drifts = _milliseconds(study.drift().query("drifted").index) if in_bulk and len(study.models) > 1 else []
    swarms, points = _swarms(study, outputs)
    document = compact_json({"outputs": outputs, "series": series, "drifts": drifts, **swarms}).encode()
    document_text, points_text = (
        b64encode(zlib.compress(content)).decode() for content in (document, points)
    )
    return {"name": study.name, "document": document_text, "points": points_text}


def _swarms(study: ShapStudy, outputs: Sequence[str]) -> tuple[dict[str, Any], bytes]:
    """Their descriptions, and their values as one byte each: steps of 1/63 of a beeswarm's largest."""
    source, table = study.source, study.source.table
    models = spaced(np.arange(len(source.tenures)), _SWARMS[not source.in_bulk])
    swarms, points, used = list[dict[str, Any]](), bytearray(), dict[str, int]()
    for model in models.tolist():
        found, tenure, drawn = source.of_training(model), source.tenures[model], {}
        for output in outputs:
            columns = largest(np.abs(found.values[output]).mean(axis=0), DEPTH)
            values = found.values[output][:, columns].T
            step = float(np.abs(values).max(initial=0)) / _STEPS
            places = [used.setdefault(found.features[column], len(used)) for column in columns]
            drawn[output] = {"features": places, "step": float(f"{step:.4g}"), "start": len(points)}
            points += np.rint(values / (step or 1)).astype(np.int8).tobytes()
        times = table.candles.close_time[tenure.rows[0]], tenure.window.start, tenure.window.end
        swarms.append({"outputs": drawn, "rows": found.rows, "times": times})
    shown = np.unique(np.concatenate([swarm["rows"] for swarm in swarms]))
    for swarm in swarms:
        # As steps, which are nearly all alike and so deflate well.
        swarm["rows"] = np.diff(shown.searchsorted(swarm["rows"]), prepend=0)
    features = [
        {
            "name": name,
            "about": table.features.described[name].description,
            "inputs": _rounded(table.values[shown, table.features.names.index(name)], 5),
        }
        for name in used
    ]
    every_model, row_times = len(models) == len(source.tenures), table.candles.close_time[shown]
    return {
        "swarms": swarms,
        "every_model": every_model,
        "row_times": row_times,
        "features": features,
    }, bytes(points)


def dashboard(runs: Sequence[dict[str, str]]) -> Markup:
    """A block of a page, for runs from `packed`, or each as a `name` and the address of its `script`."""
    template = files(__package__).joinpath("dashboard.html").read_text("utf-8")
    return Markup(template.replace("RUNS_GO_HERE", htmlsafe_json_dumps(runs)))


def as_script(run: dict[str, str]) -> bytes:
    """A run from `packed` as a file of its own, which a page loads only once that run is chosen."""
    return f"document.currentScript.run = {compact_json(run)};".encode()


def _lines(series: pd.DataFrame) -> dict[str, Any]:
    series = series.iloc[spaced(np.arange(len(series)), _POINTS)]
    lines = [{"name": name, "values": _rounded(values.to_numpy(), 3)} for name, values in series.items()]
    return {"steps": np.diff(_milliseconds(series.index), prepend=0), "lines": lines}


def _milliseconds(times: pd.Index[Any]) -> list[int]:
    return list(pd.DatetimeIndex(times).as_unit("ms").astype("int64"))


def _rounded(values: Any, digits: int) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if value == value else None for value in values.tolist()]
