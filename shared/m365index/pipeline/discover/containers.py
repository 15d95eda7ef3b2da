"""Brings the records of one area's containers and groups in line with its listing and its change log."""

from collections.abc import Callable
from functools import partial

from m365index.access.site_groups import Echoes, SiteGroups
from m365index.model.clock import NEVER
from m365index.model.containers import Area, Container
from m365index.model.items import Item
from m365index.model.jobs import Job
from m365index.model.purges import Purge
from m365index.model.rules import READING
from m365index.pipeline.discover.areas import keep_problems
from m365index.pipeline.publish.policy import amend_many
from m365index.pipeline.schedule.jobs import Lease, request, request_crawl
from m365index.pipeline.services import Services
from m365index.sources.base import Found
from m365index.sources.change_log import News
from m365index.sources.daily import is_daily
from m365index.sources.refuted import refuted_in, withhold_if_affected
from m365index.sources.restrictions import RESTRICTIONS
from m365index.sources.site_access import has_other_settings
from m365index.sources.sites import SITE, collection_of
from m365index.sources.survey import Survey
from m365index.storage.access_patterns import assign, scan, update, update_many
from m365index.storage.protocols import R


async def withhold(services: Services, area: Area, reason: str) -> None:
    """Hides the whole area until it has been listed again. A policy that it is known to have stays on record."""
    await store(services, None, area, state=area.state if area.state in RESTRICTIONS else reason, listed_for="")
    await reconcile(services, None, area, {}, reason)


async def pass_on(services: Services, area: Area, news: News) -> None:
    if not (news.hints or news.roots or news.recrawl or news.altered):
        return
    containers = await services.state.find(Container, ("area", "=", area.id))
    altered = [container.id for container in containers if container.facts.get("list_id") in news.altered]
    await update_many(services.state, Container, altered, assign(altered=True))
    concerned = [container.id for container in containers if news.hints_for(container) is not None]
    hinted = await update_many(services.state, Container, concerned, news.tell)
    await request(services, [f"changes/{id}" for id in hinted])
    await request_crawl(services, [c.id for c in containers if news.recrawl or hinted.get(c.id, c).recrawl])


async def _follow_up(services: Services, area: Area, echoes: Echoes) -> None:
    news, links = News(recrawl=echoes.admin_left), echoes.links
    for container in await services.state.find(Container, ("area", "=", area.id)) if links else ():
        async for item in scan(services.state, Item, ("linked", "=", True), partition=container.id):
            if item.acl and links.intersection(item.acl.links) and (item.alias or not item.parent):
                news.hints[container.facts.get("list_id", "")][item.alias] = True
    await pass_on(services, area, news)


async def list_containers(services: Services, lease: Lease, survey: Survey, area: Area) -> None:
    if area.state:
        await reconcile(services, lease, area, {}, area.state)
        await keep_problems(services, lease, survey.problems)
        return
    if area.kind == SITE:
        groups = SiteGroups(services.state, services.directory, services.entra, lease.holds)
        area.gap, area.unmapped = await groups.refresh(
            survey.web(area.url), collection_of(area.id), area.id, partial(_follow_up, services, area)
        )
    listed, refuted = dict[str, Found](), await refuted_in(services.state)
    for name, source in services.sources.items():
        for found in await source.containers(survey, area) if name in area.picks else ():
            withhold_if_affected(found.container, refuted)
            found.container.sources = [] if found.skip else [name]
            listed[found.container.id] = _merged(listed.get(found.container.id), found)
        await source.follow(survey, area, services.context)
    unreadable = next((problem.reason for problem in survey.problems.values()), "deselected")
    if survey.incomplete:
        await reconcile_partly(services, lease, survey, area, listed)
    else:
        await reconcile(services, lease, area, listed, unreadable)
    await keep_problems(services, lease, survey.problems)


async def reconcile_partly(
    services: Services, lease: Lease, survey: Survey, area: Area, listed: dict[str, Found]
) -> None:
    """The change log may have failed too, or be closed to us, so each list that is left is asked for its settings."""
    known = await services.state.find(Container, ("area", "=", area.id))
    if altered := [c.id for c in known if not (c.id in listed or c.hidden) and await has_other_settings(survey, c)]:
        await store(services, lease, area, listed_for="")
        await update_many(services.state, Container, altered, assign(altered=True))
    await reconcile(services, lease, area, listed, "")


def _merged(earlier: Found | None, found: Found) -> Found:
    if earlier is None or (earlier.skip and not found.skip):
        return found
    if not found.skip:
        earlier.container.sources += found.container.sources
        earlier.container.facts |= found.container.facts
        earlier.container.terms |= found.container.terms
    return earlier


async def reconcile(services: Services, lease: Lease | None, area: Area, listed: dict[str, Found], absent: str) -> None:
    """`absent` is why containers that were not listed are hidden; empty if the listing was partial."""
    now = services.clock.now()
    known = await services.state.find(Container, ("area", "=", area.id))
    purges, asked = await services.state.find(Purge), dict[str, bool]()

    def adopt(container: Container) -> None:
        asked[container.id] = container.is_awaited and not is_daily(container.id)
        if container.settled and container.admitted != area.admitted:
            container.await_round()  # The account that reads its notes may just have been let in.
        found, container.admitted = listed.get(container.id), area.admitted
        if found:
            new = found.container
            container.area, container.title, container.url, container.site = area.id, new.title, new.url, new.site
            # What is skipped is described only in part, and a crawl that is under way still needs the rest.
            container.facts = (container.facts if found.skip else {}) | new.facts
            container.sources, container.gap = new.sources, bool(area.gap)
            if not found.skip:
                container.set_terms(new.terms | {"reading": READING}, new.watched)
            container.altered = False
            container.hide(found.skip, now)
        elif absent or container.altered:
            container.hide(absent or "catching_up", now)
        for purge in purges:
            purge.apply(container)

    def create(id: str) -> Container:
        return Container(id=id, kind=listed[id].container.kind, changed_at=now)

    ids = listed.keys() | {container.id for container in known}
    containers = await amend_many(services, ids, _under(lease, adopt), create)
    waking = [c for c in containers.values() if not c.hidden and not c.purged]
    await request(services, [f"crawl/{c.id}" for c in waking if c.blind or c.recrawl])
    # An awaited round has been asked for, and asking again would cost one more. A team's changes leave that to us.
    owed = [c for c in waking if (c.blocked and not c.blind) or (c.is_awaited and not asked[c.id])]
    # A container's jobs end while it is hidden.
    standing = {f"{kind}/{c.id}" for c in waking if not c.blind for kind in ("changes", "crawl")}
    alive = {id for id, job in (await services.state.get_many(Job, "-", standing)).items() if job.due < NEVER}
    await request(services, (standing - alive) | {f"changes/{c.id}" for c in owed})


async def store(services: Services, lease: Lease | None, area: Area, **fields: object) -> None:
    """Discovery writes the same record, so only this job's own fields are set."""

    def change(stored: Area) -> None:
        assign(**fields)(stored)
        stored.listed_for = stored.listed_for if stored.asks == area.asks else ""

    await update(services.state, Area, area.id, _under(lease, change))


def _under(lease: Lease | None, change: Callable[[R], None]) -> Callable[[R], None]:
    """A change is made again after each save that loses, so each time needs its check. Hiding needs no lease."""

    def checked(record: R) -> None:
        if lease:
            lease.check()
        change(record)

    return checked
