import whybt
from whybt.engine.history import demo_history
from whybt.engine.plan import Plan
from whybt.research.walks import Walk


def test_months_are_those_of_the_stored_run(tmp_path):
    settings = {"data.start": "2003-02-10", "data.end": "2003-09", "rule.entry": 0.52}
    stored = whybt.demo(out=tmp_path / "run", overrides=settings).summary()["months"]
    plan = Plan.of(whybt.load_config(None, settings))
    walk = Walk.of(plan, demo_history(0))

    found = walk.months(plan)

    weights = [walk.fits[month.pop("fit")].models.edges for month in found]
    assert weights == [month["weights"] for month in stored]
    assert found == [{key: month[key] for key in found[0]} for month in stored]
