"""The store or the engine is down for a while."""

import asyncio
from unittest.mock import patch

import pytest

from m365index.hosts.dispatch import dispatch
from m365index.model.clock import HOUR
from m365index.model.directory import DirectoryCursor
from m365index.model.errors import UnavailableError
from m365index.model.messages import Message, Queue
from m365index.storage.access_patterns import update
from tests.continuous.stepping import run_job, step
from tests.faults.refusals import refusing


@pytest.mark.parametrize("relisting", [False, True])
@pytest.mark.parametrize("feed", ["users", "groups"])
def test_a_page_of_the_directory_whose_cursor_was_not_saved_keeps_nobody_in(tenant, indexer, feed, relisting):
    finance, ana = tenant.group("Finance"), tenant.user("ana")
    tenant.site("HR", visitors=[ana if feed == "users" else finance]).library().file("pay.txt", "pay")
    if feed == "users":
        ana.disable()
    indexer.sync()
    services, save = indexer.services, indexer.services.state.save
    if relisting:
        indexer.run(update(services.state, DirectoryCursor, feed, lambda cursor: setattr(cursor, "link", "")))

    async def failing(records):
        if records and isinstance(records[0], DirectoryCursor) and records[0].link:
            raise UnavailableError("The store is down.")
        return await save(records)

    ana.enable() if feed == "users" else finance.add(ana)
    services.state.save = failing
    with pytest.raises(UnavailableError):
        indexer.run(services.entra.advance(feed, lambda: None, 0.0, lambda names: asyncio.sleep(0)))
    services.state.save = save
    assert indexer.visible_to("ana")

    ana.delete() if feed == "users" else finance.remove(ana)
    step(indexer, HOUR)
    assert not indexer.visible_to("ana")


def test_attempts_grow_rarer_while_the_engine_refuses_writes_and_start_afresh_afterwards(tenant, indexer, pay):
    services, delays = indexer.services, []

    async def send(queue, messages, delay=0.0):
        delays.extend([delay] * len(messages))

    def attempt(after):
        tenant.clock.advance(after)
        indexer.run(dispatch(Queue.ACCESS, message.encode(), services))

    message = Message(container=f"drive:{pay.folder.container.drive_id}", items=(pay.folder.id,))
    pay.folder.revoke("ben")
    with refusing(indexer):
        indexer.run(run_job(services, f"changes/{message.container}"))
        with patch.object(services.queues, "send", send):
            for seconds in (0, 40, 80, HOUR):
                attempt(seconds)
    assert delays == pytest.approx([1, 10, 30, 60], abs=3)
    attempt(60)
    assert not services.down_since
