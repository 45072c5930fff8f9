"""The page of a paper run that is still going."""

import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import whybt
from tests.browser import assert_shows_the_ledgers_trade, number
from tests.markets import as_frame, random_candles
from tests.paper.stage import ACTIVE, ALWAYS_UP, Stage, candle
from whybt.ledger.mailbox import Heartbeat, beat
from whybt.ledger.records import Decision, Event
from whybt.ledger.writer import live_ledger
from whybt.market.clock import now
from whybt.reports.explorer import server


def ask(url, path="/", method="GET", host=None):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, headers={} if host is None else {"Host": host})
        reply = connection.getresponse()
        return reply.status, reply.read()


def held(out, **options):
    return whybt.backtest(
        data=as_frame(random_candles(seed=1, count=60)), overrides=ALWAYS_UP, out=out, **options
    )


def test_the_page_follows_a_paper_run_from_before_its_first_decision(opened, tmp_path):
    with Stage(tmp_path / "run") as stage:
        first_words = []

        def on_first_record(_):
            if not first_words and stage.store.path.exists() and not stage.read(Decision):
                first_words.append(whybt.Run(stage.out).report(tmp_path / "early.html"))

        stage.run_until(candle(0, 1), on_first_record)
        early = opened(first_words[0]).visit_everything()
        assert "No results yet" in early["overview"]
        assert "None yet" in early["overview"]

        with whybt.serve(stage.out) as live:
            tab = opened(live.url)
            assert "SYNTHETIC DATA" in tab.visit_everything()["overview"]
            run = stage.run_until(candle(12, 1))
            tab.page.click("#view-trades")
            expect(tab.page.locator("#list-trades")).to_have_text(f"Trades ({len(run.trades())})")
            tab.go("trade=1").page.click("#json")
            tab.page.click("#group-2")
            features = tab.steps("features")
            tab.page.fill("#search", "buy")

            before, run = len(run.trades()), stage.run_until(candle(30, 1))
            assert len(run.trades()) > before
            expect(tab.page.locator("#list-trades")).to_have_text(f"Trades ({len(run.trades())})")
            expect(tab.shows(1).page.locator("#search")).to_be_focused()
            assert tab.steps("features") == features
            assert tab.page.locator("pre").is_visible()
            assert {row[2] for row in tab.log()} == {"buy"}
            assert_shows_the_ledgers_trade(tab.go(f"trade={before + 1}"), run, before + 1)
            shown = tab.go("view=overview").text("[data-tile='Value, USDT'] strong")
            assert number(shown) == pytest.approx(run.status()["value"], abs=0.01)
            assert "The run is stopped." in tab.text("#notices")
            assert not tab.faults
        expect(tab.page.locator("#notices")).to_contain_text("The server does not answer")
        tab.page.goto("about:blank")
        tab.faults = [each for each in tab.faults if "Failed to load resource" not in str(each)]


def test_the_page_tells_of_a_bot_that_has_fallen_silent(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "STATUS_SECONDS", 0)
    with Stage(tmp_path / "run", ALWAYS_UP) as stage:
        stage.run_until(candle(2, 1))
    with live_ledger(stage.store) as writer, whybt.serve(stage.out) as live:
        writer.continue_chain()
        writer.append(Event(0, "started"))
        beat(writer.connection, Heartbeat(now(), None))
        writer.commit()
        tab = opened(live.url)
        assert "Paper run: running" in tab.text()
        beat(writer.connection, Heartbeat(now() - 600_000, None))
        writer.commit()
        expect(tab.page.locator("#notices")).to_contain_text("no heartbeat")
        expect(tab.card("status")).to_contain_text("Paper run: silent")
        tab.page.close()


def test_a_rehearsal_of_two_symbols(opened, tmp_path):
    data = {
        f"{base}/USDT": as_frame(random_candles(seed, 1000, reversal=0.2)) for seed, base in enumerate("AB")
    }
    run = whybt.paper(rehearse=data, start="2021-06-01", end="2021-06-03", overrides=ACTIVE, out=tmp_path)
    tab = opened(run.report())
    positions = {row[0]: number(row[2]) for row in tab.rows("[data-card=status] tbody tr")}
    assert positions == pytest.approx(
        {name: each["position"] for name, each in run.status()["symbols"].items()}, rel=1e-5
    )
    assert "Rehearsal run: finished" in tab.visit_everything()["overview"]
    assert_shows_the_ledgers_trade(tab.go("trade=1"), run, 1)
    assert run.explain(1).entry["client_id"] in tab.text("[data-card=orders]")


def test_the_server_only_reads_and_only_for_this_machine(tmp_path):
    run = held(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with whybt.serve(run) as live:
        port = urlsplit(live.url).port
        assert live._server.socket.getsockname() == ("127.0.0.1", port)
        for host in (f"localhost:{port}", "127.0.0.1:9000"):
            assert ask(live.url, "/part/market/0", host=host)[0] == 200
        for host in ("", f"example.test:{port}", "localhost.example.test", "127.0.0.1.example.test"):
            assert {ask(live.url, path, host=host)[0] for path in ("/", "/pulse", "/part/run")} == {403}
        assert {ask(live.url, method=method)[0] for method in ("POST", "PUT", "DELETE")} == {501}
        assert {ask(live.url, path)[0] for path in ("/ledger.sqlite", "/part/../ledger.sqlite")} == {404}
        with pytest.raises(whybt.InputError, match="another --port"):
            whybt.serve(run, port=port)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with pytest.raises(whybt.InputError, match="65535"):
        whybt.serve(run, port=70_000)


def test_the_server_outlives_a_run_that_is_removed_and_made_again(tmp_path):
    with whybt.serve(held(tmp_path)) as live:
        first = ask(live.url, "/part/market/0")
        (tmp_path / "ledger.sqlite").unlink()
        status, text = ask(live.url, "/pulse")
        assert status == 503
        assert b"no run at" in text
        held(tmp_path, end="2021-01-05")
        assert ask(live.url, "/part/run")[0] == 200
        assert len(ask(live.url, "/part/market/0")[1]) < len(first[1])


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_until_it_is_interrupted(tmp_path):
    held(tmp_path)
    command = [sys.executable, Path(__file__).parents[3] / "run.py", "serve", tmp_path, "--port", "0"]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        try:
            assert ask(process.stderr.readline().split()[1])[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)
