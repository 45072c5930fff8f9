"""Attempts are raised as audit events alone, so these tests send nothing even if the guard is broken."""

import socket
from pathlib import Path

ATTEMPT = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 443))"


def test_a_swallowed_attempt_and_a_subprocess_both_fail_their_test(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    pytester.makepyfile(f"""
        import contextlib, subprocess, sys

        def test_swallowed():
            with contextlib.suppress(OSError):
                exec({ATTEMPT!r})

        def test_subprocess():
            subprocess.run([sys.executable, "-c", {ATTEMPT!r}])

        def test_innocent():
            pass
    """)
    result = pytester.runpytest_subprocess("-p", "tests.guard.plugin")
    result.assert_outcomes(passed=3, errors=2)
    result.stdout.fnmatch_lines(["*socket.connect 192.0.2.1*"])


def test_loopback_is_allowed():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        assert client.getpeername() == server.getsockname()
