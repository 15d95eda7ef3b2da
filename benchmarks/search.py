"""Times the embedded index: writes, reader changes, and searches through the library and the command.

Run: python -m benchmarks.search [--documents 100000] [--seed 1] [--keep FOLDER] [--revoke [BATCH]]
Documents hold about 2 KB of made-up words, as unevenly frequent as real ones. A search includes finding the person and
expanding their groups. With `--keep`, a second run uses the index that the first one built.
"""

import argparse
import asyncio
import itertools
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from m365index.config import load_settings
from m365index.model.digests import digest
from m365index.model.directory import DirectoryCursor, Membership, Person
from m365index.model.documents import Document, Outdated, Query, ReaderChange, Viewer
from m365index.model.process import tune_for_indexing
from m365index.operations.search import search
from m365index.pipeline.services import Services, open_services

CONFIGURATION = '[auth]\ntenant = "example.com"\nclient_id = "unused"\nclient_secret = "unused"\n'
PEOPLE, GROUPS, SITES, WRITERS, SEARCHES = 2000, 6000, 300, 8, 200
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiouaeioué"]


class Corpus:
    def __init__(self, seed: int) -> None:
        self.chance = chance = random.Random(seed)
        self._vocabulary = ["".join(chance.choices(SYLLABLES, k=chance.randint(1, 4))) for _ in range(50_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, 50_001)))
        self.paragraphs = [self.words(50) for _ in range(20_000)]

    def words(self, count: int) -> str:
        return " ".join(self.chance.choices(self._vocabulary, cum_weights=self._weights, k=count))

    def rare_word(self) -> str:
        return self.chance.choice(self._vocabulary)

    def phrase(self) -> str:
        return " ".join(self.chance.choice(self.paragraphs).split()[10:12])

    def readers(self, number: int) -> tuple[str, ...]:
        """A fifth of the sites are open to the whole tenant."""
        site = number % SITES
        return (f"sitegroup:{site}:3", f"group:{number % GROUPS}", "tenant" if site % 5 == 0 else f"admins:{site}")

    def ancestry(self, number: int) -> tuple[str, ...]:
        return "library", f"folder {number % SITES}", digest(number)

    def document(self, number: int) -> Document:
        kind = self.chance.choice(("docx", "xlsx", "pdf", "pptx"))
        return Document(
            id=digest(number),
            digest=digest(number, 1),
            readers=self.readers(number),
            stamp=1,
            ancestry=self.ancestry(number),
            type=kind,
            title=f"{self.words(3)}.{kind}",
            url=f"https://example.com/sites/{number % SITES}/{number}.{kind}",
            text=". ".join(self.chance.choices(self.paragraphs, k=6)),
            site=f"Site {number % SITES}",
            author=f"Person {self.chance.randrange(PEOPLE)}",
            modified=1.6e9 + self.chance.random() * 2e8,
        )


@contextmanager
def built_once(folder: Path) -> Iterator[bool]:
    """Whether the folder has yet to be filled. What an interrupted run left in it is removed."""
    if needed := not (done := folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    yield needed
    done.touch()


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


async def fill_directory(services: Services, chance: random.Random) -> None:
    """Each person is in 20 groups, some nested and some in site groups. Person 0 is in 5,000."""
    edges = {(f"group:{group}", "user:0") for group in range(5000)}
    edges |= {(f"group:{chance.randrange(GROUPS)}", f"user:{person}") for person in range(PEOPLE) for _ in range(20)}
    edges |= {(f"group:{group // 10}", f"group:{group}") for group in range(10, GROUPS, 3)}
    edges |= {(f"sitegroup:{site}:3", f"group:{chance.randrange(GROUPS)}") for site in range(SITES) for _ in range(20)}
    await services.state.save([Membership(partition=group, id=member) for group, member in edges])
    await services.state.save([Person(id=str(n), login=f"{n}@example.com", enabled=True) for n in range(PEOPLE)])


async def mark_directory_fresh(services: Services) -> None:
    await services.state.save([DirectoryCursor(id=feed, synced_at=time.time()) for feed in ("users", "groups")])


async def rate(title: str, count: int, batch: int, tasks: int, work: Callable[[range], Awaitable[object]]) -> None:
    starts, began = iter(range(0, count, batch)), time.perf_counter()

    async def worker() -> None:
        for start in starts:
            await work(range(start, min(start + batch, count)))

    await asyncio.gather(*(worker() for _ in range(tasks)))
    seconds = time.perf_counter() - began
    print(f"{title}, {batch:,} a batch, {tasks} task(s): {seconds:.1f} s, {count / seconds:,.0f} documents/s")


async def timed(work: Awaitable[object]) -> tuple[float, float]:
    """Milliseconds on the clock, and of the whole process's CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    await work
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


def report(title: str, times: list[tuple[float, float]]) -> None:
    walls, cpus = map(list, zip(*times, strict=True))
    figures = f"median {statistics.median(walls):6.1f} ms  p95 {p95(walls):6.1f} ms  (CPU p95 {p95(cpus):.1f} ms)"
    print(f"{title:<14} {figures}", flush=True)


async def time_searches(services: Services, corpus: Corpus) -> None:
    kinds: dict[str, Callable[[], Query]] = {
        "one word": lambda: Query(text=corpus.words(1)),
        "three words": lambda: Query(text=corpus.words(3)),
        "phrase": lambda: Query(text=f'"{corpus.phrase()}"'),
        "prefix": lambda: Query(text=f"{corpus.words(1)[:4]}*"),
        "filters": lambda: Query(text=f"{corpus.words(1)} -{corpus.words(1)} type:pdf after:2023"),
        "facets": lambda: Query(text=corpus.words(1), facets=True),
        "everything": lambda: Query(text="*"),
        "typo": lambda: Query(text=f"{corpus.rare_word()}q"),
        "question": lambda: Query(text=f"What is the {corpus.words(2)} of {corpus.rare_word()}?"),
    }

    def ask(person: int, kind: str) -> Awaitable[tuple[float, float]]:
        return timed(search(services, f"{person}@example.com", kinds[kind]()))

    together = []
    for kind in kinds:
        times = [await ask(corpus.chance.randrange(1, PEOPLE), kind) for _ in range(SEARCHES)]
        report(kind, times)
        together += times
    report("all of these", together)
    report("5,000 groups", [await ask(0, "one word") for _ in range(SEARCHES)])
    for title, member in (("  another joins", "user:1"), ("  they join", "user:0")):
        times = []
        for group in range(GROUPS, GROUPS + SEARCHES // 5):
            await services.state.save([edge := Membership(partition=f"group:{group}", id=member)])
            times.append(await ask(0, "one word"))
            await services.state.delete([edge])
            await ask(0, "one word")
        report(title, times)


async def change_readers(services: Services, corpus: Corpus, documents: int, batch: int) -> None:
    """Meanwhile, searches as people who keep their access and as people whose filter leaves the documents out."""

    def change(batch: range) -> Awaitable[object]:
        changes = [ReaderChange(digest(n), corpus.readers(n + 1), "2", 2, corpus.ancestry(n)) for n in batch]
        return services.sink.set_readers(changes)

    tune_for_indexing()
    changing, times = asyncio.create_task(rate("New readers", documents, batch, 2, change)), []
    while not changing.done():
        viewer = Viewer(["tenant"], (Outdated("library", 2),) * (len(times) % 2))
        times.append(await timed(services.sink.search(Query(text=corpus.words(1)), viewer)))
        await asyncio.sleep(0.05)
    await changing
    report("meanwhile", times)


async def build(config: Path, documents: int, corpus: Corpus) -> None:
    config.write_text(CONFIGURATION)
    async with open_services(load_settings(config, {})) as services:
        sink = services.sink
        await sink.prepare()
        await fill_directory(services, corpus.chance)
        await rate("Writing", documents, 50, WRITERS, lambda batch: sink.write([corpus.document(n) for n in batch]))


async def main(documents: int, seed: int, config: Path, revoke: int) -> None:
    with built_once(config.parent) as needed:
        if needed:
            await build(config, documents, Corpus(seed))
    corpus = Corpus(seed)
    async with open_services(load_settings(config, {})) as services:
        await mark_directory_fresh(services)
        if revoke:
            await change_readers(services, corpus, documents, revoke)
            await services.sink.close()
        await time_searches(services, corpus)
    command = [
        sys.executable,
        "-m",
        "m365index",
        "--config",
        config,
        "search",
        corpus.words(1),
        "--as",
        "1@example.com",
    ]
    times = []
    for _ in range(5):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - began)
    print(f"The search command: median {statistics.median(times):.2f} s")
    print(f"Peak memory, mapped index files included: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="Keeps the index here, for the next run.")
    parser.add_argument("--revoke", type=int, nargs="?", const=1000, help="First changes all readers, in batches.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)) / f"search-{arguments.documents}-{arguments.seed}"
        asyncio.run(main(arguments.documents, arguments.seed, folder / "m365index.toml", arguments.revoke))
