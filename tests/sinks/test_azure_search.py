"""What is particular to Azure AI Search, against the fake."""

import time

import pytest
from aiohttp import web
from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import HttpResponseError
from azure.search.documents.aio import SearchClient

from m365index.model.digests import digest
from m365index.model.documents import Document, ReaderChange, Viewer
from m365index.model.errors import FatalError, UnavailableError
from m365index.sinks.azure_search.definition import definition
from tests.sinks.azure_fake import KEY, TOKEN
from tests.sinks.azure_index import Index
from tests.sinks.engines import STAFF, document, titles
from tests.sinks.servers import serving


@pytest.fixture
def kind():
    return "azure_search"


@pytest.fixture
async def client(sink, engine):
    """The SDK's typed client, as another application would use it."""
    url, authority = engine.section["url"], engine.section["ca_file"]
    async with SearchClient(url, "m365index", AzureKeyCredential(KEY), connection_verify=authority) as client:
        yield client


async def test_a_207_repeats_only_what_may_succeed(sink, engine):
    faults = {"busy": [503, 409], "moved": [422], "bad": [400]}
    engine.server.faults = {digest(name): statuses for name, statuses in faults.items()}

    rejected = await sink.write([document(name) for name in ("fine", *faults)])

    assert rejected == {digest("bad"): "A planted fault."}
    assert [engine.server.attempts[digest(name)] for name in ("fine", "busy", "moved")] == [1, 3, 2]
    assert sorted(await titles(sink)) == ["busy", "fine", "moved"]


async def test_a_document_that_stays_busy_is_put_off_and_not_failed(sink, engine):
    engine.server.faults[digest("a")] = [503] * 10
    with pytest.raises(UnavailableError, match="planted fault"):
        await sink.write([document("a")])


async def test_a_document_whose_readers_cannot_be_changed_is_removed(sink, engine):
    await sink.write([document("a")])
    engine.server.faults[digest("a")] = [400]
    assert await sink.set_readers([ReaderChange(digest("a"), (), "d2")]) == {digest("a")}
    assert await titles(sink) == []


async def test_a_request_that_one_document_spoils_still_delivers_the_others(sink):
    spoiler = Document(id="a" * 32, type="txt", title="spoiler", url="", fields={"huge": "-" * 9_000_000})
    rejected = await sink.write([document("a"), spoiler, document("b")])
    assert list(rejected) == [spoiler.id]
    assert "too large" in rejected[spoiler.id]
    assert sorted(await titles(sink)) == ["a", "b"]


@pytest.mark.long
async def test_no_word_or_phrase_is_lost_between_the_parts_of_a_text(sink, monkeypatch):
    monkeypatch.setattr("m365index.sinks.azure_search.index._PART_BYTES", 4000)
    await sink.write([document("long", " ".join(f"wörd{number}" for number in range(900)))])
    assert [stamp async for stamp in sink.digests()] == [(digest("long"), "d1")]

    for start in range(0, 890, 60):
        pairs = " ".join(f'"word{number} word{number + 1}"' for number in range(start, min(start + 60, 899)))
        assert await titles(sink, pairs) == ["long"]
    assert (await sink.write([document("longer", "word " * 10_000)])).keys() == {digest("longer")}


async def test_the_sdk_reads_our_index_with_the_ready_made_filter(sink, client):
    await sink.write([document("a", "budget"), document("b", "budget", [])])
    found = await client.search(
        '"budget"',
        query_type="full",
        search_mode="all",
        search_fields=["text"],
        select=["title"],
        filter=await sink.reader_filter(Viewer([STAFF])),
    )
    assert [row["title"] async for row in found] == ["a"]


@pytest.mark.parametrize(
    "row", [{"id": "_leading"}, {"id": "a/b"}, {"id": "a", "unknown": 1}, {"id": "a", "size": "1"}]
)
async def test_the_fake_refuses_what_the_service_does(client, row):
    with pytest.raises(HttpResponseError) as refusal:
        await client.upload_documents([{"id": "fine"}, row])
    assert refusal.value.status_code == 400


async def test_a_wrong_key_names_the_remedy_and_not_the_key(connect):
    with pytest.raises(FatalError, match="admin key") as error:
        await connect(api_key="a-query-key").prepare()
    assert "a-query-key" not in str(error.value)


@pytest.mark.parametrize("name", ["m365index", "m365index-1"])
async def test_somebody_elses_index_is_left_alone(connect, engine, name):
    theirs = engine.server.indexes[name] = Index({**definition(name), "description": "Hotels"})
    with pytest.raises(FatalError, match="not made by m365index"):
        await connect().prepare()
    assert (engine.server.indexes, engine.server.aliases) == ({name: theirs}, {})


async def test_without_a_key_the_user_assigned_identity_signs_in(connect, monkeypatch):
    asked = []

    async def identity(request):
        asked.append((request.query["client_id"], request.query["resource"]))
        token = {"access_token": TOKEN, "expires_on": str(int(time.time()) + 3600), "resource": asked[0][1]}
        return web.json_response(token)

    async with serving(identity) as url:
        for name in ("IDENTITY_SERVER_THUMBPRINT", "AZURE_FEDERATED_TOKEN_FILE"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"IDENTITY_ENDPOINT": url, "IDENTITY_HEADER": "h", "AZURE_CLIENT_ID": "ours"}.items():
            monkeypatch.setenv(name, value)
        assert await connect(api_key=None).prepare() is True
    assert asked == [("ours", "https://search.azure.com")]
