import pickle

import pytest
import trio

from referee.errors import GameError, HostError, Rejected
from referee.tasks import showing_progress, task_group


async def fail_together(*errors):
    async def fail(error):
        try:
            await trio.sleep(0)
        finally:
            raise error

    async with task_group() as tasks:
        for error in errors:
            tasks.start_soon(fail, error)


async def test_every_failure_of_a_group_is_told_once_also_in_another_process():
    with pytest.raises(GameError) as caught:
        await fail_together(HostError("no engine"), GameError("bad rule"), HostError("no engine"))
    assert str(pickle.loads(pickle.dumps(caught.value))) == "bad rule\nAt the same time: no engine"


async def test_a_hosts_failure_is_never_hidden_behind_a_bots():
    with pytest.raises(HostError, match="no hello"):
        await fail_together(Rejected("no hello"), HostError("disk full"), Rejected("no hello"))


async def test_a_bug_is_never_hidden_behind_an_error_that_would_be_retried():
    with pytest.raises((KeyError, IndexError)) as caught:
        await fail_together(HostError("no engine"), KeyError("one"), IndexError("two"))
    told = "\n".join([repr(caught.value), *caught.value.__notes__])
    assert all(words in told for words in ("no engine", "one", "two", "Traceback"))


async def test_a_long_wait_shows_its_time_and_last_line_and_a_short_one_nothing(autojump_clock):
    notices = []
    for seconds in (3, 25):
        async with showing_progress(notices.append, "Making it", lambda: "first\nUnpacking gcc\n"):
            await trio.sleep(seconds)
    assert notices == ["  Making it, 10 s: Unpacking gcc", "  Making it, 20 s: Unpacking gcc"]
