import json
from itertools import combinations
from math import factorial

import numpy as np
import pytest
import shap
import xgboost

from whybt.errors import InputError
from whybt.jsontext import compact_json
from whybt.signals.boosted.forest import Forest
from whybt.signals.boosted.settings import BoostedSettings
from whybt.signals.boosted.tree_shap import TreeShap
from whybt.signals.boosted.tuning import boost


def fitted(seed, depth, features, rows=300, rounds=12):
    """Few features in deep trees repeat along a path. Some values are missing, and some lie on thresholds."""
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(rows, features)).round(1) * 10.0 ** random.integers(-6, 12, features)
    returns = np.sign(inputs[:, 0] * inputs[:, -1]) + random.normal(size=rows)
    inputs[random.random(inputs.shape) < 0.1] = np.nan
    chosen = {"max_depth": depth, "min_child_weight": 0.3, "rounds": rounds}
    booster = boost(inputs, returns, chosen, BoostedSettings())
    return inputs, booster, Forest.of(booster)


@pytest.mark.parametrize(("depth", "features"), [(1, 1), (2, 30), (3, 8), (4, 2), (6, 12), (12, 5)])
def test_margins_equal_xgboosts_and_values_equal_the_shap_librarys_and_sum_to_them(depth, features):
    inputs, booster, forest = fitted(depth, depth, features)
    margins, ours, theirs = forest.margins(inputs), TreeShap(forest), shap.TreeExplainer(booster)
    np.testing.assert_allclose(
        margins, booster.predict(xgboost.DMatrix(inputs), output_margin=True), atol=2e-6
    )
    values = ours.values(inputs)
    np.testing.assert_allclose(values.transpose(1, 2, 0), theirs.shap_values(inputs), atol=2e-6)
    np.testing.assert_allclose(ours.base_values, theirs.expected_value, atol=2e-6)
    np.testing.assert_allclose(values.sum(axis=2).T + ours.base_values, margins, atol=1e-13)
    for row in (0, 7):
        np.testing.assert_allclose(ours.values(inputs[[row]]), values[:, [row]], atol=1e-14)
        assert (forest.margins(inputs[[row]]) == margins[row]).all()


def test_values_equal_shapleys_formula_over_all_coalitions():
    inputs, booster, forest = fitted(5, 5, 4, rounds=1)
    tree, one = json.loads(booster.get_dump(with_stats=True, dump_format="json")[0]), inputs[3].astype("f")

    def worth(node, present):
        if "leaf" in node:
            return node["leaf"]
        if (feature := int(node["split"][1:])) not in present:
            return sum(child["cover"] * worth(child, present) for child in node["children"]) / node["cover"]
        way = (
            "missing"
            if np.isnan(one[feature])
            else "yes"
            if one[feature] < np.float32(node["split_condition"])
            else "no"
        )
        return worth(next(child for child in node["children"] if child["nodeid"] == node[way]), present)

    expected = [
        sum(
            factorial(size)
            * factorial(3 - size)
            / 24
            * (worth(tree, {*others, player}) - worth(tree, others))
            for size in range(4)
            for others in combinations(set(range(4)) - {player}, size)
        )
        for player in range(4)
    ]
    np.testing.assert_allclose(TreeShap(forest).values(inputs[[3]])[0, 0], expected, atol=1e-8)


def test_trees_without_a_split_have_only_a_base_value():
    inputs = np.ones((40, 2))
    forest = Forest.of(
        boost(
            inputs,
            np.linspace(-1, 2, 40),
            {"max_depth": 3, "min_child_weight": 1, "rounds": 2},
            BoostedSettings(),
        )
    )
    explainer = TreeShap(forest)
    assert not explainer.values(inputs).any()
    assert (explainer.base_values == forest.margins(inputs)).all()


def test_a_stored_forest_is_the_same_and_a_fraction_of_xgboosts_size():
    inputs, booster, forest = fitted(1, 4, 10)
    text = compact_json(forest.state())
    assert (Forest.from_state(json.loads(text)).margins(inputs) == forest.margins(inputs)).all()
    assert len(text) < len(booster.save_raw("json")) / 5
    forest.left[0] = 0
    with pytest.raises(InputError, match="damaged"):
        Forest.from_state(forest.state())
