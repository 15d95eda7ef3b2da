"""Starting, pausing and resuming crawls. These only ask: `serve`, Azure's workers or the next `sync` do the work."""

import msgspec

from m365index.model.containers import Area, Container
from m365index.model.errors import ConnectorError
from m365index.model.records import Marker
from m365index.operations.activity import record
from m365index.pipeline.schedule.enqueue import PAUSED, is_paused, release
from m365index.pipeline.schedule.jobs import request, request_crawl
from m365index.pipeline.services import Services
from m365index.sources.thorough import ask_for_everything
from m365index.storage.access_patterns import pages, put, update_many


class Control(msgspec.Struct, kw_only=True):
    paused: bool
    containers: int = 0
    """Those whose crawl was asked for."""


async def start_crawl(services: Services, source: str = "", *, actor: str) -> Control:
    """Asks for discovery and a full crawl: of one source, or of all."""
    names = [one.name for one in services.settings.source if one.enabled]
    if source and source not in names:
        raise ConnectorError(f"No enabled source is named {source!r}. There are: {', '.join(names) or 'none'}.")
    await record(services, actor, "crawl", source)
    await ask_for_everything(services.state, services.clock.now())
    async for areas in pages(services.state, Area):
        chosen = [area.id for area in areas if not source or source in area.picks]
        await update_many(services.state, Area, chosen, Area.ask_for_listing)
    await request(services, ["directory", "discover"])
    count = 0
    async for page in pages(services.state, Container):
        ids = [c.id for c in page if not c.hidden and not c.purged and (not source or source in c.sources)]
        await request_crawl(services, ids)
        count += len(ids)
    return Control(paused=await is_paused(services), containers=count)


async def pause(services: Services, *, actor: str) -> Control:
    """Full crawls and bulk downloads wait. Changes and revocations go on."""
    await record(services, actor, "pause")
    await put(services.state, [Marker(id=PAUSED, value=actor or "unknown", at=services.clock.now())])
    return Control(paused=True)


async def resume(services: Services, *, actor: str) -> Control:
    await record(services, actor, "resume")
    await put(services.state, [Marker(id=PAUSED)])
    count = 0
    async for page in pages(services.state, Container):
        waiting = [c.id for c in page if not c.hidden and not c.purged and (c.crawl or c.recrawl or c.blind)]
        await request(services, [f"crawl/{id}" for id in waiting])
        count += len(waiting)
    await release(services)
    return Control(paused=False, containers=count)
