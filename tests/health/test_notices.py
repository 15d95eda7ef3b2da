"""Each condition raises its notice, and the notice ends with it."""

import signal
import subprocess

import pytest

from m365index.graph.certificates import expiry_of
from m365index.model.clock import DAY, MINUTE
from m365index.model.errors import ConnectorError, IndexFullError, UnavailableError
from m365index.model.health import CONTINUOUS
from m365index.operations.health import watchdog
from m365index.operations.health.notices import read_pulses
from m365index.pipeline.schedule.jobs import request
from m365index.storage.watch import Watch
from tests.continuous.serving import eventually, serving
from tests.health.reading import as_time_passes, await_notices, await_rest, notices, read


def logged(caplog):
    return [message.split(":")[0] for message in caplog.messages if message.startswith("Notice")]


@pytest.mark.long
def test_a_healthy_tenant_raises_none(library, indexer, caplog):
    with serving(indexer):
        await_rest(indexer)
        second = library.file("second.txt")
        eventually(lambda: second.url in indexer.visible_to("ana"))
        await_rest(indexer)
        assert indexer.cli("status", "--check").returncode == 0
    assert logged(caplog) == []


@pytest.mark.parametrize("outage", ["stopped", "hanging", "erring"])
def test_an_outage_is_noticed_while_nothing_is_due(library, sim, indexer, caplog, monkeypatch, outage):
    with serving(indexer, webhook=False):
        await_rest(indexer)
        began = indexer.clock.now()
        if outage == "stopped":
            sim.stop()
        elif outage == "hanging":
            monkeypatch.setattr(watchdog, "PROBE_TIMEOUT", 1)
            sim.faults.delay(".", 600)
        else:
            sim.faults.fail(".", 503)
        notice = await_notices(indexer, "microsoft_365")["microsoft_365"]
        assert notice.needs_person and notice.since >= began and notice.detail
        eventually(lambda: logged(caplog) == ["Notice microsoft_365"])
        sim.start() if outage == "stopped" else sim.faults.clear()
        await_rest(indexer)
        eventually(lambda: logged(caplog)[1:] == ["Notice microsoft_365 is over."])


def test_one_broken_file_or_one_lost_reply_is_no_outage(library, sim, indexer):
    watch, state = Watch(indexer.clock), indexer.services.state
    indexer.sync()
    for _ in range(20):
        watch.failed("microsoft_365/sharepoint", "500", "/one/file")
    watch.failed("microsoft_365/directory", "Cannot reach it")
    watch.worked("microsoft_365/directory")
    sim.tenant.clock.advance(MINUTE)
    indexer.run(watch.store(state))
    assert notices(indexer) == {}
    for other in ("/another", "/a/third"):
        watch.failed("microsoft_365/sharepoint", "500", other)
    indexer.run(watch.store(state))
    assert list(notices(indexer)) == ["microsoft_365"]


def test_an_outage_is_over_though_the_budget_lets_no_call_to_sharepoint_show_it(tenant, library, indexer):
    watch, state = Watch(indexer.clock), indexer.services.state
    indexer.sync()
    for part in ("sharepoint", "directory"):
        watch.failed(f"microsoft_365/{part}", "Cannot reach it")
    tenant.clock.advance(MINUTE)
    indexer.run(watch.store(state))
    assert list(notices(indexer)) == ["microsoft_365"]
    watch.worked("microsoft_365/directory")
    indexer.run(watch.store(state))
    assert notices(indexer) == {}


def test_a_refused_secret_is_the_one_thing_to_mend(tenant, library, indexer):
    app = tenant.app("full", "secret")
    indexer.configure(app, auth={"client_secret": app.secret})
    right, app.secret = app.secret, "renewed"
    with serving(indexer, webhook=False):
        found = await_notices(indexer, "sign_in", "directory")
        assert "auth.client_secret" in found["sign_in"].detail and "sync" not in found["directory"].action
        app.secret = right
        await_rest(indexer)


@pytest.mark.parametrize("call", ["write", "checkpoint"])
def test_an_engine_that_refuses(library, indexer, monkeypatch, call):
    async def refuse(*_):
        raise (IndexFullError if call == "write" else UnavailableError)("The disk is full.", 0.1)

    with serving(indexer):
        await_rest(indexer)
        with monkeypatch.context() as patch:
            patch.setattr(indexer.services.sink, call, refuse)
            library.file("second.txt")
            assert await_notices(indexer, "index")["index"].detail == "The disk is full."
        await_rest(indexer)


@pytest.mark.long
def test_killed_workers_are_missed_until_something_takes_their_place(tenant, library, indexer):
    server = subprocess.Popen(indexer.command("serve", "--port", "0"), stdout=subprocess.DEVNULL)
    try:
        await_rest(indexer)
    finally:
        server.send_signal(signal.SIGKILL)
        server.wait()
    tenant.clock.advance(MINUTE)
    last_sign = indexer.run(read_pulses(indexer.services))[CONTINUOUS].at
    assert [(one.code, one.since) for one in read(indexer).notices] == [("workers", last_sign)]
    indexer.sync()
    assert notices(indexer) == {}


def test_lapsed_subscriptions(tenant, library, sim, indexer):
    with serving(indexer):
        eventually(lambda: read(indexer).subscriptions.live == 2)
        fault = sim.faults.fail("/subscriptions", 400)
        tenant.clock.advance(31 * DAY)
        eventually(lambda: "subscriptions" in (found := notices(indexer)) and "lapsed" in found["subscriptions"].title)
        assert read(indexer).condition == "attention"
        fault.stop()
        as_time_passes(tenant, 20 * MINUTE, lambda: "subscriptions" not in notices(indexer))


def test_a_directory_that_cannot_be_read(library, sim, indexer):
    with serving(indexer, webhook=False):
        await_rest(indexer)
        fault = sim.faults.fail("/groups/delta", 403)
        indexer.run(request(indexer.services, ["directory"]))
        assert "GroupMember.Read.All" in await_notices(indexer, "directory", "failures")["directory"].detail
        fault.stop()
        sim.tenant.clock.advance(2 * MINUTE)
        await_rest(indexer)


def test_syncs_that_have_stopped_coming(tenant, library, indexer):
    indexer.sync()
    for days, expected in ((3, []), (1, ["directory"]), (2, ["directory", "permissions"])):
        tenant.clock.advance(days * DAY)
        assert list(notices(indexer)) == expected
    tenant.clock.advance(2 * DAY)
    assert notices(indexer)["directory"].title.startswith("Nobody can search")
    indexer.sync()
    assert notices(indexer) == {}


def test_a_certificate_near_its_end(tenant, library, indexer):
    ends = expiry_of(indexer.settings.auth)
    for left, raised in ((31, False), (29, True)):
        tenant.clock.advance(ends - left * DAY - tenant.clock.now())
        assert ("certificate" in notices(indexer)) == raised


@pytest.mark.long
def test_a_crawl_that_has_used_up_the_day(tenant, library, indexer):
    for number in range(300):
        library.file(f"{number}.txt")
    indexer.configure(graph={"resource_units_per_day": 250})
    with serving(indexer, webhook=False):
        assert not await_notices(indexer, "budget")["budget"].needs_person
        assert read(indexer).condition == "waiting"
        eventually(lambda: read(indexer).documents == indexer.sim.meter.downloads > 100)
        eventually(lambda: (left := read(indexer).sources[0].progress.seconds_left) > DAY * 0.9 and left < DAY * 1.1)
        tenant.clock.advance(DAY * 1.1)
        eventually(lambda: read(indexer).documents == 301 and "budget" not in notices(indexer))


@pytest.mark.long
def test_check_follows_one_off_syncs(tenant, library, sim, indexer):
    def check():
        result = indexer.cli("status", "--check", "--json")
        return result.returncode, [notice["code"] for notice in result.json["notices"]]

    app = tenant.app("full", "secret")
    indexer.configure(app, graph={"retries": 0})
    assert check() == (1, ["directory"])
    indexer.sync()
    assert check() == (0, [])

    assert indexer.cli("sync", env={"M365INDEX_AUTH__CLIENT_SECRET": "wrong"}).returncode == 2
    assert check() == (1, ["sign_in"])
    sim.stop()
    assert indexer.cli("sync").returncode == 2
    assert check() == (1, ["microsoft_365"])
    printed = indexer.cli("status")
    assert printed.returncode == 0 and "Cannot reach" in printed.stdout and "Since 20" in printed.stdout
    assert read(indexer).last_run.outcome == "stopped"

    sim.start()
    indexer.restart()
    indexer.sync()
    assert check() == (0, [])


def test_any_sync_that_stops_is_a_notice_since_the_first_of_them(tenant, library, indexer):
    indexer.sync()
    indexer.configure(source=[])
    times = []
    for _ in range(2):
        with pytest.raises(ConnectorError):
            indexer.sync()
        times.append(notices(indexer)["sync"].since)
        tenant.clock.advance(MINUTE)
    assert times[0] == times[1] and "nothing to index" in notices(indexer)["sync"].detail


def test_the_timer_on_azure_raises_and_ends_notices(tenant, library, sim, indexer):
    def look():
        tenant.clock.advance(30)
        indexer.run(watchdog.look(indexer.services))

    indexer.sync()
    sim.stop()
    look()
    look()
    assert list(notices(indexer)) == ["microsoft_365"]
    sim.start()
    look()
    assert notices(indexer) == {}
