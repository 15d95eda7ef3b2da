"""One run that brings everything up to date."""

import os
from collections import Counter
from contextlib import suppress

import msgspec

from m365index.access.tenancy import require_own_tenant
from m365index.graph import costs
from m365index.hosts.runner import Runner
from m365index.hosts.upkeep import notice_clock, notice_members
from m365index.model.clock import DAY
from m365index.model.containers import Area, Container
from m365index.model.errors import FatalError, ServiceError
from m365index.model.health import ONE_OFF
from m365index.model.jobs import Job, Run
from m365index.model.messages import Queue
from m365index.model.tasks import both
from m365index.operations.census import Census, take_census
from m365index.operations.failures import count_failures, list_failures, retry
from m365index.operations.health.watchdog import watched
from m365index.operations.purge import finish_purges
from m365index.operations.self_audit import audit_tenant
from m365index.operations.site_policies import stop_for_policies, why_never_readable
from m365index.operations.upgrade import upgrade_index
from m365index.pipeline.publish.index import prepare_sink
from m365index.pipeline.schedule.enqueue import is_paused
from m365index.pipeline.schedule.expiry import tend
from m365index.pipeline.schedule.jobs import request, request_crawl
from m365index.pipeline.services import Services
from m365index.sources.daily import ask_now
from m365index.sources.thorough import ask_for_everything
from m365index.storage.access_patterns import pages, put, scan, update_many

RELISTED_EACH_RUN = 25
"""The change log says which sites to list again. Each run also lists this many of the longest unlisted."""
_SHAREPOINT_ROLES = ("Sites.", "Files.")


class Summary(msgspec.Struct, kw_only=True):
    indexed: int
    """Documents written in this run."""
    unchanged: int
    readers_changed: int
    deleted: int
    downloaded: int
    skipped: dict[str, int]
    failed: int
    unexpected_errors: int
    """Those that a later attempt got past too."""
    resource_units: int
    seconds: float
    census: Census
    notes: list[str]

    @property
    def is_clean(self) -> bool:
        return not (self.failed or self.unexpected_errors)


async def sync(services: Services, *, full: bool = False) -> Summary:
    """Raises `ConnectorError` if it cannot run. What an interrupted run leaves, the next one finishes."""
    async with watched(services, ONE_OFF):
        return await _run(services, full)


async def _run(services: Services, full: bool) -> Summary:
    began, before = services.clock.now(), services.tally.copy()
    run = Run(id=os.urandom(8).hex(), kind="full sync" if full else "sync", started_at=began, outcome="interrupted")
    await put(services.state, [msgspec.structs.replace(run, outcome="running")])
    try:
        await _check(services)
        await finish_purges(services, patience=0)
        await _work(services, began, full)
        await upgrade_index(services)
        await services.state.require_sound(
            search=full or services.tally["unexpected_errors"] > before["unexpected_errors"]
        )
        summary = await _summarise(services, services.tally - before, began)
        run.outcome, run.notes = "clean" if summary.is_clean else "failures", summary.notes
        run.counts = {"failed": summary.failed, "skipped": sum(summary.skipped.values())}
        if summary.failed and not summary.census.containers:
            first = (await list_failures(services, 1))[0]
            raise FatalError(f"Nothing could be read. {first.url}: {first.detail}")
        if "refused" in summary.census.skipped_containers and not summary.census.containers:
            raise FatalError("Nothing could be read: every site refuses the app. `m365index doctor` shows the answers.")
        return summary
    except Exception as error:
        run.outcome, run.notes = "stopped", [str(error)]
        raise
    finally:
        run.ended_at, run.counts = services.clock.now(), run.counts | (services.tally - before)
        await put(services.state, [run])


async def _check(services: Services) -> None:
    """Finds wrong credentials and missing grants before they can look like sites that refuse us."""
    if not services.settings.source:
        raise FatalError('There is nothing to index. Add a [[source]], such as name = "files" and type = "files".')
    roles = await services.graph.roles()
    await require_own_tenant(services.state, services.settings, lambda: services.graph, crawls=True)
    reads_sites = any(source.type not in ("teams", "onenote") for source in services.settings.source if source.enabled)
    if reads_sites and roles and not any(role.startswith(_SHAREPOINT_ROLES) for role in roles):
        raise FatalError(
            "The app may not read SharePoint. Grant it Sites.FullControl.All (or Sites.Read.All, or Sites.Selected)"
            " as an application permission of Microsoft Graph, with admin consent."
        )
    _, unreadable = await both(_reach_graph(services), why_never_readable(services))
    await prepare_sink(services)
    if unreadable:
        await stop_for_policies(services, unreadable)


async def _reach_graph(services: Services) -> None:
    with suppress(ServiceError):  # any answer shows that the host can be reached
        await services.graph.request("GET", "/users?$top=1&$select=id", costs.DIRECTORY)


async def _work(services: Services, began: float, full: bool) -> None:
    before = services.tally.copy()
    async with Runner(services, one_off=True) as runner:
        await notice_clock(services)
        await (ask_for_everything if full else ask_now)(services.state, services.clock.now())
        await _mark_for_listing(services, full)
        for job, queue in (("directory", Queue.DIRECTORY), ("discover", Queue.DISCOVER)):
            await request(services, [job])
            await runner.drain(queue)
        await _request_once(services, [f"area/{area.id}" async for area in scan(services.state, Area)], began)
        await runner.drain(Queue.DISCOVER)
        await _follow_containers(services, began, full)
        await retry(services, failed_before=began)
        await runner.drain()
        done = services.tally - before
        if (done["indexed"] or done["deleted"]) and any(s.follows_references for s in services.sources.values()):
            await request(services, ["discover"])
            await runner.drain()
        await tend(services)
        await runner.drain()
        while await audit_tenant(services):
            await runner.drain()
    await notice_members(services)
    await services.sink.refresh()


async def _mark_for_listing(services: Services, full: bool) -> None:
    areas = sorted([(area.listed_at, area.id) async for area in scan(services.state, Area) if area.picks])
    oldest = {id for _, id in (areas if full else areas[:RELISTED_EACH_RUN])}

    def mark(area: Area) -> None:
        area.policies_read_at = 0.0
        if area.id in oldest:
            area.ask_for_listing()

    await update_many(services.state, Area, [id for _, id in areas], mark)


async def _request_once(services: Services, ids: list[str], began: float) -> None:
    """Leaves out the jobs that this run has set off already."""
    jobs, now = await services.state.get_many(Job, "-", ids), services.clock.now()
    begun = {id for id, job in jobs.items() if began <= (job.queued_at if job.wanted else job.ran_at) <= now}
    await request(services, [id for id in ids if id not in begun])


async def _follow_containers(services: Services, began: float, full: bool) -> None:
    aging = began - services.settings.access.max_age_days * DAY / 2
    async for page in pages(services.state, Container):
        live = [container for container in page if not container.hidden and not container.purged]
        current = {
            c.id for c in live if began <= (c.crawl.began_at if c.crawl else c.verified_at) <= services.clock.now()
        }
        # Where changes go unannounced, only reading every permission again brings them up to date.
        stale = [c for c in live if c.settled and (full or not c.watched or c.verified_at < aging)]
        await request_crawl(services, [c.id for c in stale if c.id not in current])
        await _request_once(services, [f"crawl/{c.id}" for c in live if c.crawl or c.blind or c.recrawl], began)
        await _request_once(services, [f"changes/{c.id}" for c in live if not c.blind], began)


async def _summarise(services: Services, done: Counter[str], began: float) -> Summary:
    census, failed = await take_census(services), await count_failures(services)
    notes = list(census.warnings)
    if bugs := done["unexpected_errors"]:
        notes.append(f"{bugs} unexpected error(s), the last {services.last_bug}. Please report them, with the log.")
    if await is_paused(services):
        notes.append("Crawls are paused, so only changes were followed. Resume them to index the rest.")
    if not census.documents:
        notes.append(f"Nothing is indexed: {_why_empty(services, census, failed)}.")
    return Summary(
        indexed=done["indexed"],
        unchanged=max(0, census.documents - done["indexed"] - done["readers_changed"]),
        readers_changed=done["readers_changed"],
        deleted=done["deleted"],
        downloaded=done["downloaded"],
        skipped=census.skipped,
        failed=failed,
        unexpected_errors=bugs,
        resource_units=done["resource_units"],
        seconds=round(services.clock.now() - began, 2),
        census=census,
        notes=notes,
    )


def _why_empty(services: Services, census: Census, failed: int) -> str:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count} for {reason}" for reason, count in counts.items())

    if not services.sources:
        return "every source is disabled"
    if failed:
        return "see `m365index failures`"
    if census.skipped:
        return f"every item was skipped ({listed(census.skipped)})"
    if census.containers:
        return f"the {census.containers} libraries, lists or channels that the sources select are empty"
    if census.skipped_containers:
        return f"everything that was found was skipped ({listed(census.skipped_containers)})"
    return "the sources select nothing that the app can see; check their sites and exclusions"
