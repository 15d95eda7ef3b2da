"""Each kind of odd reply, in every source at once."""

import json
from collections import Counter

import pytest

from m365sim.server.damage import ABSENT, broken_off, endless, paths_in, put, setting
from tests.every_source import WORDS, install, words_found


def test_half_an_emoji_in_every_name_and_text_costs_nothing(sim, indexer):
    install(indexer, mark="HALF")
    sim.faults.rewrite("/", lambda _, body: json.loads(json.dumps(body).replace("HALF", "\\ud83d")))
    assert indexer.sync().failed == 0
    assert words_found(indexer) == WORDS


@pytest.mark.parametrize("change", [broken_off, lambda *_: b"<html>Sorry</html>", lambda *_: b"null"])
def test_the_first_reply_of_every_kind_may_break_off(sim, indexer, change):
    install(indexer)
    calls = Counter()

    def once(call, body):
        calls[call.kind] += 1
        return change(call, body) if calls[call.kind] == 1 else None

    sim.faults.rewrite("/", once)
    assert indexer.sync().failed == 0
    assert words_found(indexer) == WORDS


@pytest.mark.parametrize("path", ["value", "@odata.nextLink"])
def test_the_first_page_of_every_kind_may_lack_its_rows_or_have_a_spoilt_link(sim, indexer, path):
    install(indexer)
    seen = set()

    def once(call, body):
        if isinstance(body.get("value"), list) and call.kind not in seen:
            seen.add(call.kind)
            body[path] = "n/a"

    sim.faults.rewrite("/", once)
    assert indexer.sync().failed == 0, indexer.failures()
    assert words_found(indexer) == WORDS


@pytest.mark.long
@pytest.mark.parametrize(
    "route",
    [
        "permissions|/allMembers$|/members$|/pages$",
        "/sitegroups|/siteusers|/owners$|/replies$",
        "/columns$|/teams$|/chats$|/sites$",
    ],
)
def test_any_listing_may_be_endless(sim, indexer, route):
    things = install(indexer)
    indexer.sync()
    things.site.revoke(things.fitters).grant("ben")
    loops = {}
    fault = sim.faults.rewrite(
        route, lambda call, body: loops.setdefault(call.path, endless(repeating=True))(call, body)
    )
    indexer.sync(full=True)
    assert fault.struck > 20
    assert not words_found(indexer) - {"bearing", "piston", "dynamo"}
    fault.stop()
    indexer.tenant.clock.advance(3600)
    indexer.sync(full=True)
    assert words_found(indexer, "ben") >= WORDS - {"linseed"}


@pytest.mark.parametrize("size", [0, 2**64, -1.5])
def test_any_size_may_be_wrong(sim, indexer, size):
    install(indexer)

    def change(_, body):
        for path in [path for path in paths_in(body) if path[-1] in ("size", "childCount", "used", "@odata.count")]:
            put(body, path, size)

    sim.faults.rewrite("/", change)
    assert indexer.sync().failed == 0
    assert words_found(indexer) == WORDS


@pytest.mark.parametrize(
    "paths",
    [
        ("fields/FileDirRef", "fields/FSObjType", "fields/FileLeafRef", "createdBy"),
        ("parentReference", "contentType", "webUrl", "lastModifiedDateTime"),
        ("fields",),
        ("eTag",),
    ],
)
def test_a_list_item_that_lacks_fields_is_found_or_reported(sim, indexer, paths):
    install(indexer)
    for path in paths:
        sim.faults.rewrite("/lists/.*/items", setting(path, ABSENT))
    failed = indexer.sync().failed
    assert words_found(indexer) == WORDS or failed
    assert words_found(indexer) >= WORDS - {"flywheel", "gasket", "camshaft"}


@pytest.mark.long
@pytest.mark.parametrize("says_whose", [True, False])
def test_a_channel_and_a_group_chat_of_another_tenant(tenant, sim, indexer, says_whose):
    things = install(indexer)
    for message in (things.post, things.said):
        sim.faults.fail(f"{message.conversation.id}/", 403)
        owner = {"tenantId": tenant.new_guid()} if says_whose else {}
        sim.faults.rewrite(
            "/channels$|/chats$", lambda _, body, owner=owner: body | {"value": [row | owner for row in body["value"]]}
        )
    assert [indexer.sync().failed for _ in range(2)] == [0 if says_whose else 2, 0]
    assert words_found(indexer) == WORDS - {"bearing", "piston", "dynamo"}


@pytest.mark.parametrize("status", [400, 401])
def test_a_sections_password_is_known_by_its_code(sim, indexer, status):
    install(indexer)
    sim.faults.fail("note_pages", status, code="20185")
    summary = indexer.sync()
    assert (summary.failed, summary.skipped) == (0, {"section_has_password": 1})


@pytest.mark.long
@pytest.mark.parametrize("access", ["full", "read"])
def test_a_full_sync_finds_a_note_and_a_member_that_a_reply_left_out(tenant, sim, indexer, access):
    install(indexer, access)
    tenant.clock.advance(3600)
    faults = [
        sim.faults.rewrite("note_pages", lambda *_: {"value": []}),
        sim.faults.rewrite("/groups/delta", setting("members@delta", [])),
    ]
    indexer.sync()
    for fault in faults:
        fault.stop()
    indexer.sync()
    assert not sim.meter.calls["note_pages"]
    indexer.sync(full=True)
    assert "linseed" in words_found(indexer)
