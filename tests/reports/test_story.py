import copy

from whybt.reports.story import passages


def test_of_many_edges_the_strongest_and_those_that_the_filter_needs_are_told(small_run):
    entry = copy.deepcopy(small_run.explain(1).entry)
    entry["edges"] = [
        {"source": f"x{place}", "weight": 1 / place, "needed_by_filter": place == 25}
        for place in range(1, 31)
    ]
    assert dict(passages(entry))["Edges"].endswith("x19=+0.0526, x20=+0.05, x25=+0.04, and 9 weaker ones.")
