"""A narrowing stays listed for as long as any document that it covers is out of date."""

import pytest
from msgspec.structs import replace

from m365index.model import narrowings
from m365index.model.containers import Container
from m365index.model.items import Entry, Item
from m365index.model.narrowings import Narrowing, Narrowings, outdated_for
from m365index.pipeline.publish import subtrees
from m365index.pipeline.publish.narrowings import retire, tidy
from m365index.pipeline.publish.policy import amend, enforce, policy_of
from m365index.pipeline.publish.revisions import narrow, revise
from m365index.pipeline.publish.tree import Tree
from m365index.pipeline.rules import claims
from m365index.storage.access_patterns import get, update, update_many
from tests.faults.refusals import listed, refusing, try_to_sync


@pytest.fixture
def container(indexer, pay):
    return next(one for one in indexer.run(indexer.services.state.find(Container)) if "/HR/" in one.url.upper())


def record(indexer, container, id):
    return indexer.run(get(indexer.services.state, Item, id, container.id))


def handle(indexer, container, *ids):
    items = [record(indexer, container, id) for id in ids]
    indexer.run(subtrees.handle_access(indexer.services, container, items))
    indexer.run(indexer.services.sink.refresh())


@pytest.mark.parametrize("taken_over", ["by the audit", "by a collapse"])
def test_it_outlasts_a_walk_from_the_root_that_cannot_reach_the_item(indexer, pay, container, monkeypatch, taken_over):
    services, file = indexer.services, pay.files[0]
    indexer.run(revise(services, container, [file.id], lambda item: setattr(item, "entry", lost_parent(item))))
    if taken_over == "by the audit":
        indexer.run(amend(services, container.id, lambda stored: setattr(stored, "distrusted", [file.id])))
    else:
        monkeypatch.setattr(narrowings, "MAX_ENTRIES", 1)
        indexer.run(narrow(services, container, {"dother": Narrowing(item="other")}))
        indexer.run(tidy(services))
    handle(indexer, container, container.root)
    indexer.run(tidy(services))
    assert file.url not in indexer.visible_to("ana")

    handle(indexer, container, file.id)
    indexer.run(tidy(services))
    assert not listed(indexer)
    assert indexer.visible_to("ana") == pay.urls - {file.url} | pay.menu


def test_a_folder_that_moves_out_of_a_deleted_one_takes_a_narrowing_along(indexer, pay, container):
    def change(thing, **fields):
        def alter(item):
            item.entry = replace(item.entry, **fields)

        indexer.run(revise(indexer.services, container, [thing.id], alter))

    inner = pay.files[0].parent
    change(pay.folder, deleted=True)
    change(inner, parent=pay.board.id)
    while record(indexer, container, pay.folder.id):
        handle(indexer, container, pay.folder.id)
    indexer.run(retire(indexer.services, container.id, [pay.folder.id]))
    assert indexer.visible_to("ana") == pay.menu


def lost_parent(item):
    return Entry(id=item.id, parent="a folder whose record is gone", name=item.entry.name)


def test_a_stale_worker_does_not_end_a_change_that_is_listed_and_not_yet_saved(indexer, pay, container):
    item = record(indexer, container, pay.folder.id)
    for before in (item.etag, "an older ETag"):
        indexer.run(narrow(indexer.services, container, {"pkey": Narrowing(item=item.id, before=before)}))
    indexer.run(retire(indexer.services, container.id, [item.id]))
    assert [one.key for one in outdated_for((), listed(indexer))] == ["pkey"]


def test_rival_changes_to_one_record_both_count():
    both = Narrowings(id="drive:1")
    for loser in ("user:ana", "user:ben"):
        both.add({"pkey": Narrowing(only=(loser,), item="1", before="etag")}, "policy")
    assert [bool(outdated_for([f"user:{name}"], [both])) for name in ("ana", "ben", "cleo")] == [True, True, False]


def test_a_container_stays_hidden_when_a_slow_worker_notes_an_older_policy(indexer, pay, container, monkeypatch):
    async def killed(*_):
        pass

    services = indexer.services
    with monkeypatch.context() as patch:
        patch.setattr("m365index.pipeline.publish.policy.enforce", killed)
        indexer.run(amend(services, container.id, lambda stored: stored.hide("locked", 1.0)))
    slow = indexer.run(update(services.state, Container, container.id, lambda stored: setattr(stored, "policy", "old")))
    assert slow.policy != indexer.run(policy_of(services, slow))
    indexer.run(retire(services, container.id, [container.root]))
    assert not indexer.visible_to("ana")

    indexer.run(enforce(services, slow))
    handle(indexer, container, container.root)
    indexer.run(retire(services, container.id, [container.root]))
    assert not listed(indexer) and not indexer.visible_to("ana")


def test_a_walk_goes_again_through_what_an_interrupted_walk_below_it_has_passed(indexer, pay, container):
    def half_done(item):
        item.look_below()
        item.frontier = ((item.id, "~"),)

    with refusing(indexer):
        pay.folder.parent.restrict(["ben"])
        try_to_sync(indexer)
    indexer.run(update(indexer.services.state, Item, pay.folder.id, half_done, partition=container.id))
    handle(indexer, container, container.root, pay.folder.id)
    indexer.run(tidy(indexer.services))
    assert not indexer.visible_to("ana")


def test_a_walk_does_not_pass_an_item_whose_claim_another_worker_took_over(indexer, pay, container, monkeypatch):
    services, has_changed = indexer.services, Tree.has_changed

    def write_in_vain(item):
        item.stamp += 1
        claims.abandon(item, services.clock.now() + claims.STRAYS_FOR)

    async def stall(tree):
        if not (claimed := [item.id for item in await services.state.find(Item) if item.claim]):
            return False
        await update_many(services.state, Item, claimed, write_in_vain, partition=container.id)
        monkeypatch.setattr(Tree, "has_changed", has_changed)
        return True

    with refusing(indexer):
        pay.folder.restrict(["ben"])
        try_to_sync(indexer)
    monkeypatch.setattr(Tree, "has_changed", stall)
    handle(indexer, container, pay.folder.id)
    indexer.run(retire(services, container.id, [pay.folder.id]))
    assert Tree.has_changed is has_changed
    assert indexer.visible_to("ana") == pay.menu
