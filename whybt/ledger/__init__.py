"""The append-only, hash-chained store of a run."""
