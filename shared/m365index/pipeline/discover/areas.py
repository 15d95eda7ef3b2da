"""The first step of discovery: which areas the sources want."""

from collections.abc import Mapping

from m365index.model.clock import MINUTE, NEVER
from m365index.model.containers import Area
from m365index.model.digests import digest
from m365index.model.errors import FatalError, ServiceError
from m365index.model.jobs import Problem
from m365index.model.rules import READING
from m365index.pipeline.schedule.jobs import Lease, request
from m365index.pipeline.services import Services
from m365index.sources.base import Pick
from m365index.sources.daily import is_daily
from m365index.sources.survey import Survey, is_beyond_repair
from m365index.storage.access_patterns import put, scan, shut_out, update_many


async def discover(services: Services, lease: Lease) -> float:
    """A source that cannot list its areas keeps those it had, and does not stop the other sources.

    With a subject, such as a new chat, it only adds what a source finds for that.
    """
    began = services.clock.now()
    survey, lease.url = Survey(services.graph, services.settings, services.state), services.graph.cloud.api
    found: dict[str, Area] = {}
    incomplete, errors = set(), []
    for name, source in services.sources.items():
        survey.incomplete = bool(lease.subject)
        try:
            async for pick in source.areas_due(survey, began, lease.subject):
                merge_pick(found, name, pick)
        except (ServiceError, FatalError) as error:
            survey.incomplete = True
            errors.append(error)
        if survey.incomplete:
            incomplete.add(name)
    ids = set(found) if lease.subject else found.keys() | {area.id async for area in scan(services.state, Area)}
    now = services.clock.now()
    if lease.contested:
        await shut_out(services.state, Area, ids)

    def adopt(area: Area) -> None:
        lease.check()
        new = found.get(area.id) or Area(id=area.id, kind=area.kind, title=area.title, url=area.url)
        kept = {
            name: choices for name, choices in area.picks.items() if name in incomplete or began < area.added_at <= now
        }
        merged = {name: sorted({*kept.get(name, ()), *new.picks.get(name, ())}) for name in kept | new.picks}
        area.facts = (area.facts if kept else {}) | new.facts
        area.title, area.url, area.picks = new.title, new.url, merged
        area.added_at = now if lease.subject else area.added_at

    areas = await update_many(services.state, Area, ids, adopt, create=lambda id: Area(id=id, kind=found[id].kind))
    if not lease.subject:
        await keep_problems(services, lease, survey.problems)
        await put(services.state, survey.notes)
    outdated = [area for area in areas.values() if area.listed_for != purpose(services, area)]
    await request(services, [f"area/{a.id}" for a in outdated if lease.subject or not (a.state and is_daily(a.id))])
    if errors:
        raise errors[0]
    # No ETag keeps a stalled predecessor from making a new record, so we look again once it counts as dead.
    again = lease.job.contested_until if lease.contested else NEVER
    return NEVER if lease.subject else min(again, now + services.settings.schedule.discover_minutes * MINUTE)


def merge_pick(found: dict[str, Area], source: str, pick: Pick) -> None:
    area = found.setdefault(pick.area.id, pick.area)
    if len(pick.area.url) < len(area.url):
        area.title, area.url = pick.area.title, pick.area.url
    area.facts |= pick.area.facts
    area.picks.setdefault(source, []).append(pick.choice)


def purpose(services: Services, area: Area) -> str:
    """Digest of what a listing of the area has to serve."""
    settings = services.settings
    sources = [source.settings_digest for name, source in services.sources.items() if name in area.picks]
    access = (settings.auth.client_id, bool(settings.auth.client_secret), settings.access.organization_links)
    rules = (settings.access.unreadable_site_policies, settings.extract.max_file_mb, READING)
    return digest(area.picks, area.facts, sources, access, rules)


async def keep_problems(services: Services, lease: Lease, problems: Mapping[str, Problem]) -> None:
    """Replaces what the job reported last time."""
    earlier = {p.id: p for p in await services.state.find(Problem, ("partition", "=", lease.job.id))}
    for problem in problems.values():
        problem.partition = lease.job.id
        if old := earlier.pop(problem.id, None):
            problem.etag, problem.attempts = old.etag, old.attempts + 1
            if old.reason == problem.reason and await is_beyond_repair(services.graph, lease.subject, old.reason):
                problem.failed = False
    await put(services.state, list(problems.values()))
    await services.state.delete(list(earlier.values()))
