"""Stops network use beyond loopback. Python loads this file in every subprocess of the tests.

Each attempt is also logged, so that the test fails even if the code under test swallows the error.
"""

import ipaddress
import os
import sys
from pathlib import Path

LOG_VARIABLE = "WHYBT_TEST_NETWORK_LOG"
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


def _is_local(host):
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _audit(event, arguments):
    if event in _LOOKUPS:
        host = arguments[0]
    elif event in _SENDS and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_local(host):
        with Path(os.environ[LOG_VARIABLE]).open("a") as log:
            print(event, host, file=log)
        raise ConnectionRefusedError(f"tests may not reach {host}")


sys.addaudithook(_audit)
