"""The report of a filter that chooses its edge and requires stability."""

import pytest

import whybt
from tests.browser import assert_shows_the_ledgers_trade, number
from tests.engine.test_selection import AUTO, LATE, MARKET


@pytest.mark.parametrize("provider", ["notears_mlp", "dynotears"])
def test_it_shows_the_edge_in_force_and_each_edges_stability(provider, opened, tmp_path):
    settings = {
        "model.provider": provider,
        "filter": AUTO["filter"] | {"min_stability": 0.3, "bootstraps": 3, "block": 10},
    }
    run = whybt.backtest(data=MARKET, overrides=AUTO | settings, start=LATE, end="2022-06", out=tmp_path)
    tab, summary = opened(run.report()), run.summary()
    tab.visit_everything()
    tab.page.click("#view-time")
    shown = [row[:2] for row in tab.settle().rows("[data-card=weights] tbody tr")[:2]]
    assert shown == [[each["chosen_at"][:10], each["edge"] or "none"] for each in summary["edge_choices"]]
    assert tab.page.locator("rect.in-force").count() == sum(
        bool(each["filter_edge"]) for each in summary["months"]
    )
    trade = next(
        each for each in run.trades().itertuples() if each.model["edge_choice"]["edge"] and each.edges
    )
    assert_shows_the_ledgers_trade(tab.go(f"trade={trade.id}"), run, trade.id)
    assert trade.edges_note in tab.card("graph").inner_text()
    for edge in trade.edges:
        kept = tab.page.locator(f"[data-node='{edge['source']}'] .kept").text_content()
        assert number(kept) == pytest.approx(edge["stability"], abs=0.005)
