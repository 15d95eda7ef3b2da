"""The audit against the tenant that runs after the first sync and then daily, and what follows when it finds a leak."""

import asyncio
import logging
import random
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count

import msgspec

from m365index.graph.costs import Service
from m365index.model.clock import DAY, HOUR, MINUTE, has_passed
from m365index.model.containers import Area, Container
from m365index.model.directory import Person
from m365index.model.errors import ConnectorError, ServiceError
from m365index.model.items import Item, Status
from m365index.model.jobs import Job
from m365index.operations.assumptions import COULD_LEAK, try_assumptions
from m365index.operations.audit import Auditor, sample_documents, sample_people
from m365index.operations.leaks import Leak, SelfAudit, amend_audit, last_audit
from m365index.operations.spending import spending_at_most
from m365index.pipeline.publish.policy import amend
from m365index.pipeline.publish.tree import judge
from m365index.pipeline.schedule.jobs import request, request_crawl
from m365index.pipeline.services import Services
from m365index.sources.daily import is_daily
from m365index.sources.refuted import refuted_in
from m365index.storage.access_patterns import get, update

log = logging.getLogger(__name__)

SHARE = 0.01
MOST_UNITS = 500
FEWEST_UNITS = 10
UNITS_FOR_TRIALS = 100
"""From this allowance on, half of it tries the assumptions that could leak."""
AT_ONCE = 10
REMEMBER_FOR = 7 * DAY


async def audit_tenant(services: Services) -> bool:
    """Does what is due. True if it left work for the workers, after which it may have more to do."""
    audit, now = await last_audit(services.state), services.clock.now()
    changed = await _follow_up(services, [leak for leak in audit.leaks if 0 < leak.look_at <= now])
    if not has_passed(DAY, audit.at, now) or not (audit.at or await _has_crawled(services)):
        return changed
    claimed = False

    def claim(stored: SelfAudit) -> None:
        nonlocal claimed
        if claimed := stored.at == audit.at:
            stored.at, stored.checked, stored.resource_units, stored.error = now, 0, 0, "It has not finished."
            stored.leaks = [leak for leak in stored.leaks if leak.look_at or leak.found_at + REMEMBER_FOR > now]

    await amend_audit(services.state, claim)
    return (claimed and await _audit(services, await _allowance(services, first=not audit.at))) or changed


async def _has_crawled(services: Services) -> bool:
    if not await services.state.find(Item, ("status", "=", Status.INDEXED.value), limit=1):
        return False
    return not any(job.kind == "crawl" for job in await services.state.find(Job, ("busy", "=", True)))


def _daily_units(services: Services) -> int:
    """Half of the share goes to the audit, and the other half to looking again at what it found."""
    graph = services.settings.graph
    return min(MOST_UNITS, int(SHARE / 2 * min(graph.resource_units_per_day, graph.resource_units_per_minute * 1440)))


async def _allowance(services: Services, first: bool) -> int:
    """A full crawl with its audit must stay near 1 RU a file. The first spends that on downloads, and no later one."""
    documents = await services.state.count(Item, ("status", "=", Status.INDEXED.value))
    wanted = max(FEWEST_UNITS, documents // 400) if first else max(UNITS_FOR_TRIALS, documents // 2)
    return min(_daily_units(services), wanted)


async def _audit(services: Services, units: int) -> bool:
    auditor, leaked, error, spent = Auditor(services), set[tuple[str, str]](), "", Counter[str]()
    refuted, on_trials = await refuted_in(services.state), 0
    try:
        if units >= UNITS_FOR_TRIALS:
            on_trials = (await try_assumptions(services, COULD_LEAK, units // 2)).resource_units
        with spending_at_most(units - on_trials) as spent:
            await _look_for_leaks(services, auditor, units, leaked)
    except ConnectorError as failure:
        error = str(failure)
    checked = auditor.report.checked

    def conclude(stored: SelfAudit) -> None:
        stored.checked, stored.resource_units = checked, on_trials + spent[Service.SHAREPOINT.value]
        stored.error = error or ("" if checked else next(iter(auditor.report.errors), ""))

    await amend_audit(services.state, conclude)
    return bool(leaked) or refuted != await refuted_in(services.state)


async def _look_for_leaks(services: Services, auditor: Auditor, units: int, leaked: set[tuple[str, str]]) -> None:
    """Only a reader can reveal a leak. Each round takes another reader of each document."""
    chance = random.Random()
    people = await sample_people(services.state, 10, chance)
    sampled, alike = await sample_documents(services.state, max(units, 200), chance), Counter[object]()
    documents = [item for item in sampled if not is_daily(item.partition)]  # It would be the day's second poll.

    def rank(item: Item) -> int:
        """Most documents share their readers with many others, so one of each kind comes first."""
        alike[kind := (item.partition, item.published and item.published.readers)] += 1
        return alike[kind]

    ranks = {item.document_id: rank(item) for item in documents}
    readers = {item.document_id: auditor.readers_of(item, people, chance) for item in documents}

    async def check(item: Item) -> None:
        person = await anext(readers[item.document_id], None)
        case = person and await auditor.case_of(item)
        if not (person and case and item.published) or (scope := (item.partition, case.scope_id)) in leaked:
            del readers[item.document_id]
        elif await auditor.compare(case, item.published.readers, person) == "leak" and scope not in leaked:
            leaked.add(scope)
            await _contain(services, case.container, case.scope_id, item, person)

    for turn in count(1):
        if not readers:
            return
        due = [item for item in documents if item.document_id in readers and ranks[item.document_id] <= turn]
        while due:
            # SharePoint's verdict is one call. Any other check takes several, and must not be left short by the rest.
            size = AT_ONCE if auditor.report.checked_by_sharepoint == auditor.report.checked > 0 else 1
            some, due = due[:size], due[size:]
            # When the allowance ends one check, the others still finish, for they have been paid for.
            for error in filter(None, await asyncio.gather(*map(check, some), return_exceptions=True)):
                raise error


async def _contain(services: Services, container: Container, scope: str, item: Item, person: Person) -> None:
    """Hides the scope, and has everything read again from which its readers follow."""
    now = services.clock.now()
    leak = Leak(
        url=item.url,
        user=person.login,
        found_at=now,
        container=container.id,
        scope=scope,
        item=item.id,
        person=person.id,
        look_at=now,
    )
    log.warning("The audit found a leak, and is hiding it. See `m365index status`.")
    await amend_audit(services.state, lambda stored: stored.leaks.append(leak))
    await _set_hidden(services, leak, True)
    await _read_again(services, container)


async def _read_again(services: Services, container: Container) -> None:
    await update(services.state, Area, container.area, Area.ask_for_listing)
    await request(services, ["directory", f"area/{container.area}"])
    await request_crawl(services, [container.id])


async def _set_hidden(services: Services, leak: Leak, hidden: bool) -> None:
    def distrust(container: Container) -> None:
        container.distrusted = sorted({*container.distrusted} - {leak.scope} | ({leak.scope} if hidden else set()))

    await amend(services, leak.container, distrust)


async def _follow_up(services: Services, leaks: list[Leak]) -> bool:
    """Shows again what no longer leaks."""
    changed = False
    for leak in leaks:
        mended, wait = None, DAY
        with spending_at_most(_daily_units(services) // len(leaks)), suppress(ServiceError):
            mended, wait = await _is_mended(services, leak)
        if mended is not None:
            await _set_hidden(services, leak, not mended)
            changed = True
        look_at = 0.0 if mended else services.clock.now() + wait
        await amend_audit(services.state, partial(_note, leak, look_at, mended is False))
    return changed


def _note(leak: Leak, look_at: float, persists: bool, stored: SelfAudit) -> None:
    for same in stored.leaks:
        if (same.container, same.scope, same.found_at) == (leak.container, leak.scope, leak.found_at):
            same.look_at, same.persists = look_at, same.persists or persists


async def _is_mended(services: Services, leak: Leak) -> tuple[bool | None, float]:
    """`None` where it is too early to tell. With how long to wait before asking again."""
    state = services.state
    container, item = await get(state, Container, leak.container), await get(state, Item, leak.item, leak.container)
    if container is None:
        return True, 0.0
    # These two run every few minutes, and may well be at work each time that we look.
    polls = ["directory", f"area/{container.area}"] if leak.found_at + HOUR > services.clock.now() else []
    jobs = await state.get_many(Job, "-", [*polls, f"crawl/{container.id}"])
    if any(job.busy or job.error for job in jobs.values()):
        return None, 0.0 if leak.found_at + MINUTE > services.clock.now() else MINUTE
    if container.verified_at < leak.found_at and not container.concealed:
        await _set_hidden(services, leak, True)  # The audit was cut short before it had asked.
        await _read_again(services, container)
        return None, MINUTE
    auditor, person = Auditor(services), await get(state, Person, leak.person)
    if not (item and person and (case := await auditor.case_of(item))):
        return True, 0.0
    readers = (await judge(services, msgspec.structs.replace(container, distrusted=[]), [item]))[item.id].readers
    if readers is None and container.concealed:
        return None, HOUR
    if (await services.directory.principals_of(person)).isdisjoint(readers or ()):
        return True, 0.0
    outcome = await auditor.compare(case, readers or (), person)
    return None if outcome == "unchecked" else outcome != "leak", DAY
