"""Runs: failures, kills, a full disk, resets, the history and the command itself."""

import json
import resource
import subprocess
import sys
import threading

import pytest
from filelock import FileLock

from m365index.export.exporter import RESETS
from m365index.export.history import list_runs
from m365index.export.verify import verify
from m365index.model.errors import FatalError
from m365index.operations.activity import list_activity


@pytest.mark.long
def test_the_command(acme, out, indexer):
    done = out.cli("--content", "--versions", "all", "--json")
    assert (done.returncode, done.json["outcome"], done.json["records"]["file"]) == (0, "clean", 10)
    out.assert_matches_model(versions=True)
    assert [(one.action, one.subject) for one in indexer.run(list_activity(indexer.services))] == [
        ("export", str(out.folder))
    ]

    acme.hr.refuse()
    refused = out.cli()
    assert (refused.returncode, acme.hr.url in refused.stdout) == (1, True)
    assert [run["outcome"] for run in out.cli("--history", "--json").json["runs"]] == ["clean", "failures"]
    assert out.cli("--verify").returncode == 1

    contradiction = out.cli("--structure-only", "--content")
    assert (contradiction.returncode, "structure_only leaves out" in contradiction.stderr) == (2, True)


@pytest.mark.long
def test_after_a_kill_it_goes_on_where_it_was(acme, out, indexer, sim):
    for number in range(60):
        acme.docs.file(f"Many/{number}.txt", f"file {number}")
    indexer.configure(export={"concurrency": 2})
    reached = threading.Event()
    sim.faults.before("download", reached.set, skip=40)
    sim.faults.delay("download", 30, skip=41)
    with subprocess.Popen(indexer.command("export", "--to", out.folder, "--content")) as process:
        assert reached.wait(120)
        process.kill()
    sim.faults.clear()
    assert "did not finish" in verify(out.folder).faults[0].detail

    acme.docs.file("Many/0.txt").edit("changed meanwhile")
    acme.docs.file("Many/1.txt").delete()
    out.run().assert_matches_model()
    assert sim.meter.downloads <= 70 - 36
    assert [run.outcome for run in list_runs(out.folder)] == ["interrupted", "clean"]
    assert out.summary.changed == sum(out.summary.records.values())


def test_a_listing_that_was_cut_short_resumes_and_catches_up(tenant, out, sim):
    docs, tenant.switches.page_size = tenant.library("HR"), 3
    files = [docs.file(f"{number}.txt") for number in range(12)]
    failing = sim.faults.fail("delta", 500, skip=3)
    assert (out.run(content=True).problems(), out["file"]) == ({("list", "error")}, [])
    failing.stop()
    for file in files:
        file.edit(f"new {file.name}")
    out.run().assert_matches_model()


@pytest.mark.long
def test_after_a_full_disk_it_goes_on(acme, out, indexer):
    """A limit on the size of files stands in for it."""
    acme.docs.file("big.bin", size=3_000_000)
    stopped = subprocess.run(
        indexer.command("export", "--to", out.folder, "--content"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
    )
    assert (stopped.returncode, stopped.stderr[:13]) == (2, "Error: Cannot"), stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert not list(out.folder.rglob("*.part"))
    out.run(content=True).assert_matches_model()


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("size", [250_000_000, pytest.param(2**31, marks=pytest.mark.heavy)])
def test_a_file_larger_than_the_memory_limit_is_streamed(tenant, out, indexer, size):
    tenant.library("HR").file("video.mp4", size=size)
    script = (
        "import atexit, sys; from m365index.cli import main;"
        " atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
    )
    arguments = indexer.command("export", "--to", out.folder, "--content", "--json")[3:]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["downloaded_bytes"] == size
    assert int(done.stderr.partition("VmHWM:")[2].split()[0]) * 1024 < 200_000_000
    (out.folder / out["file"][0]["content"]["path"]).unlink()


@pytest.mark.long
def test_what_cannot_be_read_is_reported_and_not_deleted(acme, out, sim):
    out.run(content=True, versions="all")
    acme.plan.edit("three")
    for kind in ("drives", "lists", "list_delta", "versions", "directory", "rest_groups", "terms", "content_types"):
        failing = sim.faults.fail(kind, 403)
        out.run()
        assert (out.summary.deleted, bool(out["problem"])) == (0, True), kind
        failing.stop()
    acme.hr.lock()
    assert (out.run().problems(), out.summary.deleted, out.summary.failed) == ({("site", "locked")}, 0, 0)
    acme.hr.reopen()
    out.run().assert_matches_model(versions=True)


@pytest.mark.long
def test_each_kind_can_be_reset(acme, out, sim):
    out.run(content=True, versions="all", sites=["/sites/hr"], subsites=False)
    downloads = sim.meter.downloads
    for name, (kinds, _) in RESETS.items():
        changes = out.run(reset=[name]).changes()
        assert changes == [record for kind in RESETS["all"][0] if kind in kinds for record in out[kind]], name
        assert sim.meter.downloads == (downloads if name in ("content", "all") else 0), name


@pytest.mark.long
def test_the_history_keeps_parameters_counts_and_a_log(acme, out):
    acme.plan.infect()
    levels = []
    for level in ("error", "warning", "info", "debug"):
        out.run(content=True, sites=["/sites/hr"], log_level=level, origin="wave-1", description="For the audit")
        levels.append({line.split()[1] for line in out.log().splitlines()})
    assert levels == [{"RUN", *["WARNING", "INFO", "DEBUG"][:count]} for count in range(4)]
    first = list_runs(out.folder)[0]
    assert (first.parameters["description"], first.records["file"], first.downloaded) == ("For the audit", 8, 8)
    assert {record["origin"] for record in out["file"]} == {"wave-1"}


def test_it_stays_within_the_bulk_share_of_the_budget_and_waits_out_the_day(tenant, out, indexer, sim):
    for number in range(80):
        tenant.library("HR").file(f"{number}.txt")
    indexer.configure(graph={"resource_units_per_day": 150})
    governor, priorities = indexer.services.governor, set()
    take, sleep = governor.take, indexer.clock.sleep

    async def watched(cost, bulk):
        priorities.add(bulk)
        await take(cost, bulk)

    governor.take, indexer.clock.sleep = watched, lambda seconds: sleep(3600)
    began = tenant.clock.now()
    out.run(content=True).assert_matches_model()
    assert (priorities, tenant.clock.now() - began > 86_400) == ({True}, True)


def test_concurrency_limits_the_downloads_in_flight(tenant, out, sim):
    for number in range(12):
        tenant.library("HR").file(f"{number}.txt")
    in_flight = []
    sim.faults.before(
        "content", lambda: in_flight.append(sim.meter.ru_by_kind["content"] - sim.meter.downloads), count=None
    )
    out.run(content=True, concurrency=3)
    assert (len(in_flight), max(in_flight)) == (12, 3)


def test_discovery_can_time_out(out, sim):
    sim.faults.delay("sites", 30)
    with pytest.raises(FatalError, match="discovery_timeout_seconds"):
        out.run(discovery_timeout_seconds=0.05)
    assert [run.outcome for run in list_runs(out.folder)] == ["stopped"]


def test_a_folder_takes_one_tenant_and_one_run_at_a_time(tenant, out, indexer):
    out.run()
    with FileLock(out.folder / ".state/run.lock"), pytest.raises(FatalError, match="Another export"):
        out.run()
    indexer.configure(auth={"tenant": "other.test"})
    with pytest.raises(FatalError, match="holds an export of acme"):
        out.run()
