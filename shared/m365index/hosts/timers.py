"""The timers. Due times are in state, so a timer only queues what is due: a missed or doubled tick does no harm."""

from collections.abc import Awaitable, Callable

from m365index.background.backlog import feed
from m365index.hosts.upkeep import notice_clock, notice_configuration, notice_members
from m365index.model.jobs import Job
from m365index.pipeline.publish.index import keep_ready
from m365index.pipeline.publish.narrowings import tidy
from m365index.pipeline.schedule.due import DEPTH, due_jobs
from m365index.pipeline.schedule.enqueue import release
from m365index.pipeline.schedule.jobs import JOBS, request
from m365index.pipeline.schedule.polls import poll
from m365index.pipeline.schedule.recrawls import reread
from m365index.pipeline.services import Services

Timer = Callable[[Services], Awaitable[None]]


async def _stand(services: Services, *ids: str) -> None:
    """Queues the jobs that always exist, however full their queue is."""
    now, jobs = services.clock.now(), await services.state.get_many(Job, "-", ids)
    await request(services, [id for id in ids if id not in jobs or (jobs[id].due <= now and not jobs[id].busy)])


async def discovery(services: Services) -> None:
    await notice_clock(services)
    await notice_configuration(services)
    await _stand(services, "directory", "discover")
    await request(services, [job.id for job in await due_jobs(services, "discover") if job.subject])


async def full_crawl(services: Services) -> None:
    await _stand(services, "nightly")
    await reread(services)


async def subscription_upkeep(services: Services) -> None:
    await _stand(services, "subscriptions")
    await request(services, [job.id for job in await due_jobs(services, "subscribe")])


async def recovery(services: Services) -> None:
    """Queues what lost its message or its worker, what is to be tried again, and what waited for the budget."""
    now = services.clock.now()
    lost = await services.state.find(Job, ("busy", "=", True), ("due", "<=", now), order_by="due", limit=10 * DEPTH)
    # In a long queue, a message that is overdue is more likely waiting than lost.
    short = {queue for queue in {JOBS[job.kind][0] for job in lost} if await services.queues.depth(queue) < DEPTH}
    await request(services, [job.id for job in lost if job.holder or JOBS[job.kind][0] in short], resend=True)
    await _stand(services, "upkeep")
    await request(services, [job.id for job in await due_jobs(services, "restart")])
    await release(services)
    await feed(services)
    await keep_ready(services)
    await tidy(services)
    await notice_members(services)


TIMERS: tuple[Timer, ...] = (discovery, poll, full_crawl, subscription_upkeep, recovery)


async def tick(services: Services) -> None:
    """Every timer, once."""
    for timer in TIMERS:
        await timer(services)
