"""Times `retrieve` on many passages, through the library, for people who read 1% and 100% of the documents.

Run: python -m benchmarks.passages [--passages 1000000] [--pages 10] [--questions 100] [--keep FOLDER]
A passage is a page of about 700 characters of made-up words, as unevenly frequent as real ones. A question is six words
of one paragraph, and is answered if a passage holds that paragraph. Its vector comes from MiniLM, while those of the
passages are random, since a million would take hours. `--pages 500` makes long PDFs, and `--pages 11000 --plain` texts
of 8 MB that have no pages.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import m365index
from benchmarks.questions import add_people, settings_for
from benchmarks.search import Corpus, built_once, p95
from m365index.model.digests import digest
from m365index.model.documents import Document
from m365index.model.passages import cut
from m365index.model.places import Place, PlaceKind
from m365index.model.vectors import Embedded

EMBEDDINGS = {"model": "Xenova/all-MiniLM-L6-v2"}
FEW, ALL = "few@example.com", "all@example.com"


def document(corpus, number, pages, plain):
    texts, places, at = [". ".join(corpus.chance.choices(corpus.paragraphs, k=2)) for _ in range(pages)], [], 0
    for page, text in enumerate(texts, 1):
        places.append(Place(PlaceKind.PAGE, at, at + len(text), page))
        at += len(text) + 1
    readers = tuple(f"user:{user}" for user in (ALL, FEW)[: 1 + (number % 100 == 0)])
    values = {"title": corpus.words(3), "url": f"https://example.com/{number}.pdf", "text": "\n".join(texts)}
    return Document(id=digest(number), readers=readers, type="pdf", places=() if plain else tuple(places), **values)


def drawn(meaning, document, chance):
    pieces = cut(document)
    vectors = chance.standard_normal((len(pieces), 384), np.float32)
    return {meaning.key_of(document, each): Embedded(vectors[at], each.start) for at, each in enumerate(pieces)}


async def fill(folder, options):
    corpus, chance = Corpus(1), np.random.default_rng(1)
    count, step = options.passages // options.pages, max(5000 // options.pages, 1)
    async with m365index.open(settings_for(folder, EMBEDDINGS)) as index:
        services = index.services
        await services.sink.prepare()
        for start in range(0, count, step):
            numbers = range(start, min(start + step, count))
            documents = [document(corpus, number, options.pages, options.plain) for number in numbers]
            await services.vectors.put({each.id: drawn(services.meaning, each, chance) for each in documents})
            await services.sink.write(documents)


async def ask(person, corpus, questions):
    walls, cpus, answered = [], [], []
    for _ in range(questions + 1):  # The first loads the model and the sketches.
        paragraph = corpus.chance.choice(corpus.paragraphs)
        question = " ".join(corpus.chance.sample(paragraph.split(), 6))
        wall, cpu = time.perf_counter(), time.process_time()
        passages = await person.retrieve(question)
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.process_time() - cpu))
        answered.append(any(paragraph in each.text for each in passages))
    times = (
        f"{clock} ms: first {first:.0f}, median {statistics.median(rest):.0f}, p95 {p95(rest):.0f}"
        for clock, (first, *rest) in (("wall", walls), ("CPU", cpus))
    )
    return "; ".join(times), statistics.fmean(answered)


async def measure(folder, options):
    with built_once(folder) as needed:
        if needed:
            await fill(folder, options)
    corpus = Corpus(1)
    for title, embeddings in (("words", None), ("words and meaning", EMBEDDINGS)):
        async with m365index.open(settings_for(folder, embeddings)) as index:
            await add_people(index.services, [FEW, ALL])
            for share, user in (("1%", FEW), ("100%", ALL)):
                times, answered = await ask(index.as_user(user), corpus, options.questions)
                telling = user == ALL and not embeddings
                print(f"{title}, reads {share}: {times}" + f"; answered {answered:.2f}" * telling, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passages", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=10, help="Passages a document.")
    parser.add_argument("--plain", action="store_true", help="The documents have no pages.")
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="Keeps the index here, for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        name = f"passages-{options.passages}-{options.pages}{'-plain' * options.plain}"
        asyncio.run(measure((options.keep or Path(scratch)) / name, options))


if __name__ == "__main__":
    main()
