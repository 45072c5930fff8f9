"""A report in Chromium, read as a user reads it."""

import re

import pytest
from playwright.sync_api import expect

from whybt.reports.terminal import amount, moment

expect.set_options(timeout=30_000)


def number(text):
    """The first number in a text, as a fraction if it is a percentage."""
    digits, percent = re.search(r"([-+]?\d[\d,]*\.?\d*)(%?)", text).groups()
    return float(digits.replace(",", "")) / (100 if percent else 1)


class Tab:
    """`faults` collects console messages, errors, dialogs, and requests for anything but the page itself."""

    def __init__(self, browser, url, size=(1366, 768)):
        self.page, self.url, self.faults = (
            browser.new_page(viewport={"width": size[0], "height": size[1]}),
            url,
            [],
        )
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", self.faults.append)
        self.page.on("dialog", self.faults.append)
        self.page.on(
            "request", lambda request: request.url.startswith(url) or self.faults.append(request.url)
        )

    def go(self, fragment=""):
        self.page.goto(f"{self.url}#{fragment}")
        return self.settle()

    def settle(self):
        """Charts are drawn in the frames after their view."""
        self._frames()
        self.page.wait_for_selector("main[aria-busy=false]")
        self._frames()
        return self

    def _frames(self):
        self.page.evaluate(
            "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
        )

    def card(self, name):
        return self.page.locator(f"[data-card='{name}']")

    def text(self, selector="body"):
        return self.page.locator(selector).first.inner_text()

    def rows(self, selector):
        script = "rows => rows.map(row => [...row.children].map(cell => cell.textContent))"
        return self.page.locator(selector).evaluate_all(script)

    def log(self):
        return self.rows("#log .rows .row")

    def steps(self, kind):
        script = "rows => rows.map(row => [row.dataset.name, row.lastChild.textContent])"
        return {name: number(text) for name, text in self.page.locator(f".{kind} .step").evaluate_all(script)}

    def shows(self, what):
        expect(self.page.locator(".panel")).to_have_attribute("data-shows", str(what))
        return self.settle()

    def visit_everything(self):
        """Each view, with each of its switches. Gives the text of each."""
        texts = {}
        for view in ("overview", "trades", "time", "run"):
            self.page.click(f"#view-{view}")
            texts[view] = self.settle().text()
            self.page.locator(".choice button[aria-pressed=false]").evaluate_all(
                "all => all.forEach(each => each.click())"
            )
            drawn = self.settle().page.locator("main").inner_html()
            slips = re.findall(r".{0,40}(?:NaN|undefined|Infinity|\[object|>null|(?<!dd)>false<)", drawn)
            assert not slips, slips
        return texts


def assert_shows_the_ledgers_trade(tab, run, trade_id):
    explained = run.explain(trade_id)
    entry, told = explained.entry, " ".join(str(explained).split())
    tab.shows(trade_id)
    assert tab.text(".panel h1") == f"Trade {trade_id}"
    assert f"Why: {tab.text('.why')}" in told
    fills = {row[0]: row[1:] for row in tab.rows(f"[data-order='{entry['order_id']}'] tbody tr")}
    filled_at, price, quantity, fee = fills[str(trade_id)]
    assert filled_at == moment(entry["filled_at"])
    assert [number(price), number(quantity)] == pytest.approx([entry["price"], entry["quantity"]], rel=1e-5)
    assert number(fee) == pytest.approx(entry["fee"], rel=5e-3)
    if (shap := entry["shap"]) and shap["values"]:
        shown = 6e-6 if entry["model"]["unit"] == "return" else 6e-4
        groups = {name: value for name, value in shap["groups"].items() if value}
        expected = groups | {"Base value": shap["base_value"], "Score": entry["score"]}
        assert tab.steps("groups") == pytest.approx(expected, abs=shown)
    if entry["what_if"]:
        labels = tab.card("what-if").locator("text.edge").all_text_contents()
        edges = [edge for edge in entry["what_if"]["close_band"] if edge]
        assert sorted(map(number, labels)) == pytest.approx(edges, rel=1e-5)
        assert tab.card("what-if").locator("text.close").text_content() == f"Close {amount(entry['close'])}"
    for edge in entry["edges"] or ():
        node = tab.page.locator(f"[data-node='{edge['source']}']")
        assert number(node.locator(".weight").text_content()) == pytest.approx(edge["weight"], rel=5e-3)
        assert node.locator(".badge").count() == edge["needed_by_filter"]
        assert node.locator(".edge.down").count() == (edge["weight"] < 0)
