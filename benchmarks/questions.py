"""How well `retrieve` answers judged questions.

Run: python -m benchmarks.questions FOLDER... [--model NAME] [--reranker NAME] [--questions 400] [--keep FOLDER]
Each folder is in BEIR's layout: corpus.jsonl, queries.jsonl and qrels.tsv. If a query has `answer` and `answer_start`,
a passage answers it by holding at least half of that span of the judged document. Documents rank by their best passage.
The documents go straight into an embedded index, and are asked through the library.
"""

import argparse
import asyncio
import csv
import json
import math
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import m365index
from m365index.config import parse_settings
from m365index.model.digests import digest
from m365index.model.directory import DirectoryCursor, Person
from m365index.model.documents import Document

USER = "reader@example.com"


def settings_for(folder, embeddings=None):
    values = {"auth": {"tenant": "example.com", "client_id": "unused", "client_secret": "unused"}}
    return parse_settings(values | ({"embeddings": embeddings} if embeddings else {}), folder)


async def add_people(services, logins):
    await services.state.save([Person(id=login, login=login, enabled=True) for login in logins])
    await services.state.save([DirectoryCursor(id=feed, synced_at=time.time()) for feed in ("users", "groups")])


def lines(file):
    with file.open(encoding="utf-8-sig") as opened:
        return [json.loads(line) for line in opened if line.strip()]


def judgements(file):
    gains = defaultdict(dict)
    with file.open(encoding="utf-8-sig", newline="") as opened:
        for query, document, gain in list(csv.reader(opened, delimiter="\t"))[1:]:
            if int(gain) > 0:
                gains[query][digest(document)] = int(gain)
    return gains


def holds_answer(passage, text, query):
    start, length = query["answer_start"], len(query["answer"])
    at = text.find(passage.text, max(0, start - len(passage.text)))
    return at >= 0 and min(at + len(passage.text), start + length) - max(at, start) >= length / 2


def ndcg(ranked, gains):
    def gained(values):
        return sum(value / math.log2(place + 2) for place, value in enumerate(values[:10]))

    return gained([gains.get(id, 0) for id in ranked]) / gained(sorted(gains.values(), reverse=True))


async def measure(folder, work, embeddings, options):
    documents = {
        (id := digest(row["_id"])): Document(
            id=id, readers=(f"user:{USER}",), type="txt", title=row.get("title", ""), url=id, text=row["text"]
        )
        for row in lines(folder / "corpus.jsonl")[: options.documents]
    }
    gains = judgements(folder / "qrels.tsv")
    queries = [query for query in lines(folder / "queries.jsonl") if gains[query["_id"]].keys() & documents]
    queries = random.Random(1).sample(queries, min(options.questions or len(queries), len(queries)))
    found = defaultdict(list)
    async with m365index.open(settings_for(work, embeddings)) as index:
        await add_people(index.services, [USER])
        if await index.services.sink.prepare():
            await index.services.sink.write(list(documents.values()))
        if meaning := index.services.meaning:
            began = time.process_time()
            if made := await meaning.learn(list(documents.values())):
                print(f"{made:,} passages embedded, {made / (time.process_time() - began):.0f} a CPU second")
        for query in queries:
            judged, began = gains[query["_id"]], time.process_time()
            passages = await index.as_user(USER).retrieve(query["text"], 5 if "answer" in query else 15)
            found["CPU ms"].append(1000 * (time.process_time() - began))
            found["no passage"].append(not passages)
            found["characters a passage"] += [len(each.text) for each in passages]
            if "answer" in query:
                answers = [
                    each.id in judged and holds_answer(each, documents[each.id].text, query) for each in passages
                ]
                found["answer first"].append(any(answers[:1]))
                found["answer in top 5"].append(any(answers))
            else:
                found["nDCG@10"].append(ndcg(list(dict.fromkeys(each.id for each in passages)), judged))
    means = ", ".join(f"{name} {statistics.fmean(values):.3f}" for name, values in found.items())
    print(f"{folder.name}, {len(queries):,} questions: {means}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--questions", type=int, default=0, help="At most so many of each set, drawn at random.")
    parser.add_argument("--documents", type=int, help="Only the first so many of each set, and their questions.")
    parser.add_argument("--keep", type=Path, help="Keeps indexes and vectors here, for the next run.")
    keys = ("model", "reranker", "url", "question_prefix", "passage_prefix")
    for key in keys:
        parser.add_argument(f"--{key.replace('_', '-')}", help="As in [embeddings].")
    options = parser.parse_args()
    embeddings = {key: value for key in keys if (value := getattr(options, key))}
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.folders:
            work = (options.keep or Path(scratch)) / f"{folder.name}-{digest(options.model, options.documents)[:8]}"
            asyncio.run(measure(folder, work, embeddings, options))


if __name__ == "__main__":
    main()
