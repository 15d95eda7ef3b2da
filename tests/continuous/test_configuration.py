"""Two processes that read different revisions of the configuration."""

import time

import pytest
import tomli_w

import m365index
from m365index.config import load_settings, origin
from m365index.hosts.continuous import run_continuously
from m365index.model.errors import SupersededError, UnavailableError
from tests.continuous.serving import RunningClock, eventually
from tests.indexer import Indexer


@pytest.fixture
def newer(sim, tmp_path):
    installation = Indexer(sim, tmp_path)
    yield installation
    installation.close()


def test_an_older_serve_stops_and_gives_no_reader_back(tenant, indexer, newer):
    tenant.user("ana")
    file = tenant.library("Works").file("pay.txt", readers=["ben"])
    indexer.clock = RunningClock(tenant)
    indexer.select(extra_readers=["tenant"]).sync()
    assert indexer.visible_to("ana") == {file.url}
    serving = indexer.start(run_continuously(indexer.services))

    newer.sync()
    file.edit("More")
    with pytest.raises(SupersededError, match="Restart this process"):
        serving.result(60)
    with pytest.raises(SupersededError):
        indexer.sync()
    with pytest.raises(SupersededError):
        indexer.search("ana")
    eventually(lambda: newer.sync() and newer.visible_to("ben", "more") == {file.url})
    assert newer.visible_to("ana") == set()


def test_another_schedule_supersedes_nobody(tenant, indexer, newer):
    file = tenant.library("Works").file("pay.txt", readers=["ben"])
    indexer.sync()
    newer.configure(schedule={"poll_minutes": 3}).sync()
    indexer.sync()
    assert indexer.visible_to("ben") == {file.url}


def test_going_back_to_an_earlier_configuration_takes_only_a_restart(tenant, indexer, newer):
    tenant.user("ana")
    file = tenant.library("Works").file("pay.txt", readers=["ben"])
    indexer.select(extra_readers=["tenant"]).sync()
    newer.sync()
    indexer.restart()
    indexer.sync()
    assert indexer.visible_to("ana") == {file.url}


@pytest.fixture
def opened_up(tenant, indexer):
    """The installation lets everybody find a file that only Ben can open."""
    tenant.user("ana")
    tenant.library("Works").file("pay.txt", readers=["ben"])
    indexer.select(extra_readers=["tenant"]).sync()
    return indexer


def sync_with(indexer, settings):
    async def work():
        async with m365index.open(settings) as index:
            await index.sync()

    indexer.restart()
    indexer.run(work())


def step_clock(monkeypatch, seconds):
    monkeypatch.setattr(origin, "time", lambda: time.time() + seconds)


def deployed(indexer, at):
    return {"M365INDEX_TOML": tomli_w.dumps(indexer.values | {"data_dir": str(indexer.settings.data_dir)})} | (
        {"CONFIG_DEPLOYED_AT": at} if at else {}
    )


def assert_refused(indexer, settings):
    async def search():
        async with m365index.open(settings) as index:
            await index.as_user(indexer.tenant.user("ana").id).search("*")

    with pytest.raises(SupersededError):
        sync_with(indexer, settings)
    with pytest.raises(SupersededError):
        indexer.run(search())
    assert indexer.visible_to("ana") == set()


@pytest.mark.parametrize("step", [0, -3600, 3600])
def test_settings_from_before_an_edit_of_their_file_do_not_take_over(opened_up, monkeypatch, step):
    idle = load_settings(opened_up.write_config(), {})
    step_clock(monkeypatch, step)
    opened_up.select().write_config()
    opened_up.sync()
    assert_refused(opened_up, idle)


def test_settings_that_were_made_before_the_change_do_not_take_over(opened_up):
    idle = opened_up.settings
    opened_up.select().sync()
    assert_refused(opened_up, idle)


def test_reading_the_same_environment_again_does_not_make_it_newer(opened_up):
    load_settings(None, environment := deployed(opened_up, ""))
    opened_up.select().sync()
    assert_refused(opened_up, load_settings(None, environment))


def test_a_cold_instance_of_an_earlier_deployment_does_not_take_over_and_a_later_deployment_does(opened_up):
    old, again = deployed(opened_up, "2026-05-01T10:00:00"), deployed(opened_up, "2026-05-03T10:00:00")
    sync_with(opened_up, load_settings(None, deployed(opened_up.select(), "2026-05-02T10:00:00")))
    assert_refused(opened_up, load_settings(None, old))
    sync_with(opened_up, load_settings(None, again))
    assert len(opened_up.select(extra_readers=["tenant"]).visible_to("ana")) == 1


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_stepped_clock_does_not_stop_a_return_to_an_earlier_file(opened_up, monkeypatch, step):
    path = opened_up.write_config()
    opened_up.select().sync()
    step_clock(monkeypatch, step)
    sync_with(opened_up, load_settings(path, {}))
    assert len(opened_up.select(extra_readers=["tenant"]).visible_to("ana")) == 1


def test_settings_from_before_a_change_of_sink_do_not_move_the_index_back(opened_up):
    idle = opened_up.settings
    opened_up.restart()
    opened_up.services.sink.address = "another index"
    opened_up.sync()
    with pytest.raises(UnavailableError, match="kept up to date"):
        sync_with(opened_up, idle)
