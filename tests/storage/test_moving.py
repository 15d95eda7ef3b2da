"""State that release 0.1.0 wrote to the Cosmos DB stand-in, from a simulated tenant, opens whole."""

import asyncio
import json
import time
import zlib
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest
from azure.cosmos import CosmosClient, PartitionKey
from azure.cosmos.aio import ContainerProxy

from m365index.config.storage import StorageSettings
from m365index.model.access import Own
from m365index.model.containers import Container
from m365index.model.digests import digest
from m365index.model.errors import UnavailableError
from m365index.model.items import Item
from m365index.model.records import STATE_FORMAT, Marker
from m365index.storage.access_patterns import get
from m365index.storage.azure import connection, layout, moving
from m365index.storage.azure.tables import address

FORMAT_1 = json.loads(Path(__file__).with_name("format1_cosmos.json").read_text())
OLD_MARKER = digest("marker", "-", "format"), digest("marker", "-")


@pytest.fixture
def database(azure, monkeypatch):
    monkeypatch.setattr(moving, "PAGE", 5)
    with CosmosClient.from_connection_string(
        azure["cosmos_connection_string"], enable_endpoint_discovery=False
    ) as client:
        database = client.create_database(f"{azure['prefix']}-m365index")
        for name, documents in FORMAT_1.items():
            policy = layout.indexing_policy(name) | {"compositeIndexes": []}
            container = database.create_container(name, PartitionKey("/pk", version=2), indexing_policy=policy)
            for document in documents:
                container.create_item(document)
        yield database


async def open_and_close(azure, **keys):
    await (await connection.connect(StorageSettings(**azure, **keys))).close()


def assert_moved(database):
    for name, documents in FORMAT_1.items():
        container = database.get_container_client(name)
        held = [one for one in container.read_all_items() if one["k"]]
        assert len(held) == len(documents)
        for document in documents:
            keys = document["k"]
            found = container.read_item(*address(keys["table"], keys["partition"], keys["id"]))
            assert (found["k"], found["body"]) == (keys, document["body"])
        assert (
            container.read()["indexingPolicy"]["compositeIndexes"] == layout.indexing_policy(name)["compositeIndexes"]
        )
    seen_by_the_old_release = database.get_container_client("state").read_item(*OLD_MARKER)
    assert msgspec.msgpack.decode(zlib.decompress(b64decode(seen_by_the_old_release["body"])))["value"] == "2"


@pytest.mark.long
async def test_instances_that_start_together_move_every_record_once(azure, database):
    await asyncio.gather(*(open_and_close(azure) for _ in range(3)))
    assert_moved(database)
    storage = await connection.connect(StorageSettings(**azure))
    await storage.close()
    assert set(storage.state.operations) == {"read"}


@pytest.mark.long
@pytest.mark.parametrize("fails_at", [1, 9, 20])
async def test_an_interrupted_move_goes_on(azure, database, monkeypatch, fails_at):
    delete, calls = ContainerProxy.delete_item, []

    async def failing(*arguments):
        calls.append(arguments)
        if len(calls) == fails_at:
            raise TimeoutError
        await delete(*arguments)

    monkeypatch.setattr(ContainerProxy, "delete_item", failing)
    with pytest.raises(UnavailableError):
        await open_and_close(azure)
    await open_and_close(azure)
    assert_moved(database)


@pytest.mark.long
async def test_instances_that_start_together_take_it_through_both_migrations(azure, database, connect):
    def body(document):
        return msgspec.msgpack.decode(zlib.decompress(b64decode(document["body"])))

    state = (await asyncio.gather(*(connect(azure) for _ in range(3))))[0].state
    old = {document["k"]["id"]: body(document) for document in FORMAT_1["items"]}
    (container,) = await state.find(Container)
    items = await state.find(Item, ("partition", "=", container.id))
    assert (await get(state, Marker, "format")).value == str(STATE_FORMAT)
    assert container.tick and container.cursor and {item.id for item in items} == old.keys()
    for item in items:
        assert isinstance(item.access, Own) == ("acl" in old[item.id])
        assert (item.fetched and item.fetched.version) == old[item.id].get("fetched", {}).get("version")
        assert (item.published and list(item.published.readers)) == old[item.id].get("published", {}).get("readers")
    assert any(item.acl for item in items) and any(item.published for item in items)


@pytest.mark.long
async def test_the_web_app_waits_for_both_migrations(azure, database, connect):
    await open_and_close(azure)
    with pytest.raises(UnavailableError, match="crawler has not upgraded"):
        await connect(azure | {"read_only": True})
    await connect(azure)
    reader = await connect(azure | {"read_only": True})
    assert await reader.state.count(Item) == len(FORMAT_1["items"])
    assert not reader.state.operations["write"]


@pytest.mark.long
async def test_nothing_reads_half_moved_state_and_a_dead_mover_is_replaced(azure, database, monkeypatch):
    with pytest.raises(UnavailableError, match="crawler has not prepared"):
        await open_and_close(azure, read_only=True)
    monkeypatch.setattr(moving, "PATIENCE", 0)
    state = database.get_container_client("state")
    state.upsert_item(state.read_item(*OLD_MARKER) | {"held_until": time.time() + 100})
    with pytest.raises(UnavailableError, match="Another process is moving"):
        await open_and_close(azure)
    state.upsert_item(state.read_item(*OLD_MARKER) | {"held_until": time.time() - 1})
    await open_and_close(azure)
    assert_moved(database)
