"""Jobs that concern the installation as a whole."""

from contextlib import suppress

from opentelemetry import metrics

from m365index.hosts.recovery import requeue_lost
from m365index.hosts.runs import close_past_hours
from m365index.model.clock import MINUTE, NEVER
from m365index.model.containers import Area, Container
from m365index.model.digests import digest
from m365index.model.errors import LaterError
from m365index.model.records import Marker
from m365index.pipeline.publish.index import raise_checkpoint
from m365index.pipeline.schedule.expiry import tend
from m365index.pipeline.schedule.jobs import Lease, request
from m365index.pipeline.schedule.polls import poll_everything_soon
from m365index.pipeline.schedule.recrawls import reschedule_crawls
from m365index.pipeline.services import Services
from m365index.storage.access_patterns import get, put, scan

UPKEEP_EVERY = 15 * MINUTE
CONFIGURATION, CLOCK = "configuration", "clock"
CLOCK_NOTED_EVERY = 20.0


async def upkeep(services: Services, lease: Lease) -> float:
    await tend(services)
    await close_past_hours(services)
    age = await permission_age(services)
    metrics.get_meter("m365index").create_gauge("m365index.permission_age_seconds").set(age)
    return services.clock.now() + UPKEEP_EVERY


async def permission_age(services: Services) -> float:
    """Of the container that has gone longest without every permission being read."""
    now, listed = services.clock.now(), {area.id: area.listed_at async for area in scan(services.state, Area)}
    times = [
        min(container.verified_at, listed.get(container.area) or now)
        async for container in scan(services.state, Container)
        if container.verified_at and container.concealed in ("", "expired")
    ]
    return now - min(times, default=now)


async def notice_configuration(services: Services) -> None:
    """Functions have no start to hook into, so a timer looks for a new configuration."""
    current = digest(services.settings.model_dump(mode="json"))
    known = await get(services.state, Marker, CONFIGURATION)
    if known is None or known.value != current:
        await request(services, ["restart"])
        await put(services.state, [Marker(id=CONFIGURATION, value=current)])


async def notice_clock(services: Services) -> None:
    """Due times that were set before the clock stepped back lie too far ahead, so they are set again."""
    noted, now = await get(services.state, Marker, CLOCK) or Marker(id=CLOCK), services.clock.now()
    if noted.at > now + CLOCK_NOTED_EVERY:
        await requeue_lost(services, ahead=noted.at - now + MINUTE)
        await request(services, ["restart"], resend=True)
    if abs(noted.at - now) > CLOCK_NOTED_EVERY:
        await put(services.state, [Marker(id=CLOCK, at=now, etag=noted.etag)])


async def notice_members(services: Services) -> None:
    """Leaving a group writes no document, and a state that is restored from before that must not fit the index."""
    if (changes := services.directory.changes) != services.directory.changes_known_to_index:
        with suppress(LaterError):
            await raise_checkpoint(services, 0)
            services.directory.changes_known_to_index = changes


async def restart(services: Services, lease: Lease) -> float:
    """The due times so far are from other settings, another clock, or before a stop that lost notifications."""
    await request(services, ["directory", "discover", "upkeep", "nightly", "subscriptions"])
    await poll_everything_soon(services)
    await reschedule_crawls(services)
    return NEVER
