"""Tries our assumptions against the tenant, which it only reads. The report holds no name and no address."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Literal

import msgspec

from m365index import __version__
from m365index.graph.costs import Service
from m365index.model.containers import Area, Container
from m365index.model.errors import ServiceError
from m365index.model.records import Marker
from m365index.operations.assumptions.catalogue import ASSUMPTIONS, Assumption
from m365index.operations.assumptions.trials import Trials
from m365index.operations.spending import spending_at_most
from m365index.pipeline.discover.areas import merge_pick
from m365index.pipeline.schedule.jobs import request
from m365index.pipeline.services import Services
from m365index.sources.refuted import MARKER, refuted_in
from m365index.sources.sites import SITE
from m365index.sources.survey import Survey
from m365index.storage.access_patterns import pages, put, scan, update_many

UNITS = 250
"""At our price for a REST call. That leaves room within 500 RU for a real price that is much higher."""
UNITS_TO_FINISH = 30
"""What a trial that has begun may spend beyond its share."""
COULD_LEAK = tuple(one for one in ASSUMPTIONS if one.could_leak)


class Finding(msgspec.Struct, kw_only=True):
    name: str
    result: Literal["confirmed", "refuted", "no example found"] = "no example found"
    statement: str
    detail: str = ""


class Findings(msgspec.Struct, kw_only=True):
    version: str
    cloud: str
    credential: str
    grants: list[str]
    resource_units: int
    assumptions: list[Finding]


async def try_assumptions(
    services: Services, assumptions: Sequence[Assumption] = ASSUMPTIONS, units: int = UNITS
) -> Findings:
    """Stores which of those that could leak are refuted, so that what rests on them is withheld."""
    auth, roles, spent = services.settings.auth, await services.graph.roles(), Counter[str]()
    containers = [c async for c in scan(services.state, Container) if not c.concealed]
    if not containers:
        with spending_at_most(units // 2) as paid:
            await _discover(services, containers)
        spent += paid
    containers = [c for c in containers if c.terms and c.facts.get("list_id")]
    random.shuffle(containers)
    before = await refuted_in(services.state)
    refuted, findings = dict(before), []
    for number, assumption in enumerate(assumptions):
        finding = Finding(name=assumption.name, statement=assumption.statement)
        # One that was refuted is tried where that happened, so that no lucky sample lifts it.
        where = before.get(assumption.name)
        fitting = sorted(filter(assumption.applies, containers), key=lambda container: container.id != where)
        if assumption.needs_rest and auth.client_secret:
            finding.detail = "It cannot be tried with a client secret."
        else:
            left = units - spent.total()
            share = left // (len(assumptions) - number)
            with spending_at_most(min(left, share + UNITS_TO_FINISH)) as paid:
                within_share = takewhile(partial(_has_left, paid, share), fitting[: assumption.tries])
                await _try(services, assumption, within_share, finding, refuted)
            spent += paid
        if finding.result == "refuted" or assumption.name in refuted:
            finding.result, finding.detail = "refuted", assumption.if_refuted
        findings.append(finding)
    if refuted != before:
        await _store(services, refuted)
    return Findings(
        version=__version__,
        cloud=services.settings.graph.cloud,
        credential="secret" if auth.client_secret else "certificate" if auth.certificate_path else "managed identity",
        grants=sorted(roles),
        resource_units=spent[Service.SHAREPOINT.value],
        assumptions=findings,
    )


def _has_left(paid: Counter[str], share: int, _: Container) -> bool:
    return paid.total() <= share


async def _try(
    services: Services,
    assumption: Assumption,
    containers: Iterable[Container],
    finding: Finding,
    refuted: dict[str, str],
) -> None:
    for number, container in enumerate(containers):
        try:
            holds = await assumption.trial(Trials(services, container))
            if holds is False and assumption.could_leak:  # Someone may have changed it between our two readings.
                holds = await assumption.trial(Trials(services, container))
        except ServiceError as error:
            if finding.result != "confirmed":
                finding.detail = f"The service answered {error.status or 'oddly'}."  # Its words may hold names.
            continue
        if holds is False:
            finding.result = "refuted"
            refuted |= {assumption.name: container.id} if assumption.could_leak else {}
            return
        if holds:
            finding.result, finding.detail = "confirmed", ""
            if not number:
                refuted.pop(assumption.name, None)


async def _discover(services: Services, containers: list[Container]) -> None:
    """Before the first sync: those of as many sites as the budget allows."""
    survey, areas = Survey(services.graph, services.settings, services.state), dict[str, Area]()
    for name, source in services.sources.items():
        if hasattr(source.settings, "sites"):
            async for pick in source.areas(survey):
                merge_pick(areas, name, pick)
    for area in [area for area in areas.values() if area.kind == SITE]:
        for name in area.picks:
            with suppress(ServiceError):
                listed = await services.sources[name].containers(survey, area)
                containers += [msgspec.structs.replace(one.container, area=area.id) for one in listed if not one.skip]


async def _store(services: Services, refuted: dict[str, str]) -> None:
    await put(services.state, [Marker(id=MARKER, value=msgspec.json.encode(refuted).decode())])
    async for areas in pages(services.state, Area):
        ids = [area.id for area in areas if area.kind == SITE]
        await update_many(services.state, Area, ids, Area.ask_for_listing)
        await request(services, [f"area/{id}" for id in ids])
