import os

import pytest

from tests.conftest import missing
from tests.soak.contest import soak


@pytest.mark.slow
def test_a_contest_ends_by_itself_and_verifies_despite_hostile_entries_and_a_failing_host(engine, tmp_path):
    if os.geteuid():
        missing("only root can mount the disk that the soak fills")
    assert len(soak(tmp_path, seed=1)) == 2
