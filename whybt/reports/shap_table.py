"""A decision's SHAP values as a table for the terminal."""

from collections.abc import Mapping

from whybt.ledger.entries import Entry
from whybt.reports.terminal import amount, table
from whybt.signals.catalogue import Feature
from whybt.signals.catalogue.feature import SUMS


def drivers(entry: Entry, features: Mapping[str, Feature], by: str) -> list[str]:
    shap = entry["shap"]
    if not shap or not shap["values"]:
        return []
    unit, (up, down) = entry["model"]["unit"], entry["model"]["thresholds"].values()
    layout = "+.3%" if unit == "return" else "+.3f"
    up, down = (format(each, layout) if each else "0" for each in (up, down))
    limits = f"up if above {up}" + (f", down at {down} or less" if up != down else "")
    # A model that came trained is compared with recent candles.
    training = "training " * bool(entry["model"]["rows"])
    groups = sorted((item for item in shap[SUMS[by]].items() if item[1]), key=lambda item: -abs(item[1]))
    window = entry["model"].get("window")

    def members(group: str) -> str:
        if not window:
            return _members(entry, group, features, by)
        # The last value of a whole series would say little, so each series' own part is shown.
        own = {name: value for name, value in shap["values"].items() if getattr(features[name], by) == group}
        return (
            ""
            if list(own) == [group]
            else ", ".join(f"{name} {value:{layout}}" for name, value in own.items() if value)
        )

    rows = [
        *((group, format(value, layout), members(group)) for group, value in groups),
        ("Base value", format(shap["base_value"], layout), f"the score of a typical {training}candle"),
        ("Score", format(entry["score"], layout), limits),
    ]
    how = f"each series over the last {window} candles" if window else "typical values in brackets"
    return [f"Drivers of the signal (SHAP values in {unit}; {how}):", *table(rows, "<><")]


def _members(entry: Entry, group: str, features: Mapping[str, Feature], by: str) -> str:
    """The feature that pushes the group's way most, and the next largest, in market units."""
    shap = entry["shap"]
    base, quote = entry["symbol"].split("/")
    units = {"base": f" {base}", "quote": f" {quote}", "index": ""}

    def describe(name: str) -> str:
        if None in (shap["inputs"][name], shap["typical"][name]):
            return f"{name} {'missing' if shap['inputs'][name] is None else amount(shap['inputs'][name], 3)}"
        pairs = ([amount(shap[key][name], digits) for key in ("inputs", "typical")] for digits in range(3, 9))
        actual, typical = next(
            (pair for pair in pairs if pair[0] != pair[1]), [amount(shap["inputs"][name])] * 2
        )
        return f"{name} {actual}{units[features[name].unit]} ({typical})"

    pushes = {
        name: value / shap[SUMS[by]][group]
        for name, value in shap["values"].items()
        if value and getattr(features[name], by) == group
    }
    lead = max(pushes, key=lambda name: pushes[name])
    second = max((name for name in pushes if name != lead), key=lambda name: abs(pushes[name]), default=None)
    if second is None:
        return describe(lead)
    return f"{describe(lead)}, {'and' if pushes[second] > 0 else 'offset by'} {describe(second)}"
