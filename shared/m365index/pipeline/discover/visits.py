"""The second step of discovery: reads one area's change log and policies, and lists it when that is due."""

from contextlib import suppress

from m365index.model import principals
from m365index.model.clock import DAY, MINUTE, NEVER, has_passed
from m365index.model.containers import Area, Container
from m365index.model.errors import ServiceError
from m365index.pipeline.discover.areas import keep_problems, purpose
from m365index.pipeline.discover.containers import (
    list_containers,
    pass_on,
    reconcile,
    reconcile_partly,
    store,
    withhold,
)
from m365index.pipeline.publish.policy import enforce
from m365index.pipeline.schedule.jobs import Lease, request
from m365index.pipeline.services import Services
from m365index.sources.change_log import News, read_news
from m365index.sources.daily import is_daily
from m365index.sources.restrictions import Restriction, restriction_of
from m365index.sources.sites import SITE, collection_of
from m365index.sources.survey import Survey, reason_for
from m365index.storage.access_patterns import get, shut_out

RELIST_AFTER = DAY
"""Even where the change log shows no cause."""


async def visit(services: Services, lease: Lease) -> float:
    area = await get(services.state, Area, lease.subject)
    if area and area.listed_at < lease.job.contested_until:
        await shut_out(services.state, Area, [area.id])
        await shut_out(
            services.state, Container, [c.id for c in await services.state.find(Container, ("area", "=", area.id))]
        )
        area = await get(services.state, Area, area.id)
    if area is None:
        return NEVER
    lease.url, now = area.url, services.clock.now()
    survey = Survey(services.graph if area.listed_at else services.graph.in_bulk, services.settings, services.state)
    if not area.picks.keys() & services.sources.keys():
        await reconcile(services, lease, area, {}, "deselected")
        await keep_problems(services, lease, {})
        await store(services, lease, area, listed_for=purpose(services, area))
        return NEVER
    try:
        await _visit(services, lease, survey, area, now)
    except ServiceError as error:
        if (reason := reason_for(error)) == "error":
            with suppress(ServiceError):
                await _follow_policies(services, lease, survey, area, now)
            await reconcile_partly(services, lease, survey, area, {})
            raise
        with survey.tolerating(area.url):
            raise
        await withhold(services, area, reason)
        await keep_problems(services, lease, survey.problems)
    for container in await services.state.find(Container, ("area", "=", area.id)):
        await enforce(services, container)
    schedule = services.settings.schedule
    minutes = schedule.poll_minutes if area.log_cursor else schedule.discover_minutes
    return now + (DAY if is_daily(area.id) else minutes * MINUTE)


async def glance(services: Services, id: str) -> None:
    """Asks for a visit unless that would find nothing to do."""
    with suppress(ServiceError):
        if (area := await get(services.state, Area, id)) and await _is_quiet(services, area):
            return
    await request(services, [f"area/{id}"])


async def _is_quiet(services: Services, area: Area) -> bool:
    now, survey = services.clock.now(), Survey(services.graph, services.settings, services.state)
    policies_due, web = _policies_are_due(services, area, now), survey.web(area.url)
    if _listing_is_due(services, area, now) or (policies_due and (area.state or area.admitted)):
        return False
    if not web or not area.log_cursor or await web.changes(area.log_cursor):
        return False
    if not policies_due:
        return True
    if await restriction_of(survey, area) != Restriction():
        return False
    area.policies_read_at = now
    return not await services.state.save([area])


def _listing_is_due(services: Services, area: Area, now: float) -> bool:
    return area.listed_for != purpose(services, area) or has_passed(RELIST_AFTER, area.listed_at, now)


def _policies_are_due(services: Services, area: Area, now: float) -> bool:
    """No change log shows a site's policies."""
    return has_passed(services.settings.schedule.discover_minutes * MINUTE, area.policies_read_at, now)


async def _visit(services: Services, lease: Lease, survey: Survey, area: Area, now: float) -> None:
    news = await read_news(survey.web(area.url), area, now) if area.kind == SITE else News(relist=True)
    area.log_cursor = news.cursor
    await pass_on(services, area, news)
    wanted = purpose(services, area)
    relist = news.relist or _listing_is_due(services, area, now) or area.listed_at < lease.trusted_from
    if relist or _policies_are_due(services, area, now):
        relist |= await _follow_policies(services, lease, survey, area, now)
    if relist:
        # From here on the need to list outlives a failure, so the log need not be read twice.
        await store(services, lease, area, log_cursor=news.cursor, **({} if is_daily(area.id) else {"listed_for": ""}))
        await list_containers(services, lease, survey, area)
        outcome = {"gap": area.gap, "unmapped": area.unmapped, "policies_read_at": area.policies_read_at}
        await store(services, lease, area, listed_at=now, listed_for="" if survey.problems else wanted, **outcome)
    else:
        await store(services, lease, area, log_cursor=news.cursor, policies_read_at=area.policies_read_at)


async def _follow_policies(services: Services, lease: Lease, survey: Survey, area: Area, now: float) -> bool:
    """Whether they changed. What they take away does not wait for the listing, which may fail."""
    found, before = await restriction_of(survey, area), (area.state, area.admitted)
    area.state, area.admitted, area.policies_read_at = found.withheld, list(found.admitted), now
    changed = (area.state, area.admitted) != before
    if changed:
        await store(services, lease, area, state=area.state, admitted=area.admitted, listed_for="")
        await reconcile(services, lease, area, {}, area.state)
    if area.admitted or before[1]:
        roster = {principals.admitted(collection_of(area.id)): (f"Admitted to {area.title}", area.admitted)}
        await services.directory.set_members(roster, area.id, lease.holds)
    return changed
