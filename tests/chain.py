import json
from hashlib import sha256

import sqlalchemy as sa


def recompute_head(store):
    """The chain as docs/ledger.md describes it, from the database's own account of its tables."""
    found = sa.MetaData()
    with store.engine(writable=False).connect() as connection:
        found.reflect(connection)
        chained = [table for table in found.tables.values() if "digest" in table.c]
        rows = [(*row, table.name) for table in chained for row in connection.execute(table.select())]
    head = "0" * 64
    for expected, (seq, version, digest, *values, table) in enumerate(sorted(rows), start=1):
        head = sha256(
            (head + json.dumps([table, version, *values], separators=(",", ":"))).encode()
        ).hexdigest()
        assert (seq, digest) == (expected, head)
    return head
