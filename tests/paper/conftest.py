from contextlib import ExitStack

import pytest

from tests.paper.stage import Stage


@pytest.fixture
def stage(tmp_path):
    """Sets up a paper run and its exchange."""
    with ExitStack() as stack:
        yield lambda *arguments, out=tmp_path / "run", **options: stack.enter_context(
            Stage(out, *arguments, **options)
        )
