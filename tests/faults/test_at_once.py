"""A revocation holds from the moment it is recorded, whatever the engine does with the writes."""

import pytest

from m365index.hosts.dispatch import dispatch
from m365index.model import narrowings
from m365index.model.clock import DAY
from m365index.model.errors import IndexFullError, UnavailableError
from m365index.model.items import Item
from m365index.model.messages import Message, Queue
from m365index.operations.principals import reader_filter
from m365index.operations.verify import verify
from m365index.pipeline.publish import narrowings as lists
from m365index.pipeline.publish import subtrees
from m365sim.model.labels import ROLE, labels_of
from tests.continuous.stepping import step
from tests.faults.refusals import listed, refusing, try_to_sync

CHANGES = {
    "restricted": lambda pay: pay.folder.restrict(["ben"]),
    "moved": lambda pay: pay.folder.move(pay.board),
    "each file restricted": lambda pay: [file.restrict(["ben"]) for file in pay.files],
}


@pytest.mark.parametrize("error", [UnavailableError, IndexFullError])
@pytest.mark.parametrize("change", CHANGES)
def test_it_holds_while_the_engine_refuses_and_others_keep_finding(indexer, pay, change, error):
    with refusing(indexer, error):
        CHANGES[change](pay)
        try_to_sync(indexer)
        assert indexer.visible_to("ana") == pay.menu
        assert indexer.visible_to("ben") == pay.urls | pay.menu
        assert change == "moved" or indexer.visible_to("cleo") == pay.cleos
    indexer.sync()
    indexer.assert_exact()
    assert not [one for one in listed(indexer) if one.pending]


def test_what_has_moved_follows_its_new_place_and_no_other(indexer, pay):
    kept = {file.url for file in pay.files[1::2]}
    with refusing(indexer):
        pay.folder.move(pay.board)
        try_to_sync(indexer)
        pay.files[0].parent.delete()
        try_to_sync(indexer)
        assert indexer.visible_to("ben") == kept | pay.menu
        pay.board.restrict(["cleo"])
        try_to_sync(indexer)
        assert indexer.visible_to("ben") == pay.menu


@pytest.mark.parametrize("change", [lambda pay: pay.folder.delete(), lambda pay: pay.folder.site.lock()])
def test_what_is_deleted_or_locked_leaves_everybodys_results(indexer, pay, change):
    with refusing(indexer):
        change(pay)
        try_to_sync(indexer)
        assert not (indexer.visible_to("ben") & pay.urls or indexer.visible_to("cleo"))


@pytest.mark.parametrize("patterns", [{"exclude": ["/Pay/"]}, {"include": ["menu"]}])
def test_a_new_pattern_holds_while_the_engine_refuses(indexer, pay, patterns):
    indexer.select(**patterns)
    with refusing(indexer):
        try_to_sync(indexer)
        assert not indexer.visible_to("ana") & pay.urls
    indexer.sync()
    assert indexer.visible_to("ana") == pay.menu

    indexer.select(include=[], exclude=[])
    with refusing(indexer):
        try_to_sync(indexer)
        assert indexer.visible_to("ana") == pay.menu


def test_a_new_label_rule_holds_while_the_engine_refuses(tenant, indexer):
    labels, ben = labels_of(tenant), tenant.user("ben")
    file = tenant.site("HR", visitors=["ana", "ben"]).library().file("pay.docx")
    labels.assign(file, labels.label("Secret"))
    indexer.configure(tenant.app(roles=[ROLE]), labels={"enabled": True})
    indexer.sync()
    assert indexer.visible_to("ana") == {file.url}
    indexer.configure(labels={"enabled": True, "rules": {"Secret": {"restrict": [f"user:{ben.id}"]}}})
    with refusing(indexer):
        try_to_sync(indexer)
        assert not indexer.visible_to("ana")
    indexer.sync()
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == (set(), {file.url})


def test_the_filter_for_other_applications_has_it_too(tenant, indexer, pay, monkeypatch):
    async def as_given(viewer):
        return viewer

    with refusing(indexer):
        pay.folder.restrict(["ben"])
        try_to_sync(indexer)
    monkeypatch.setattr(indexer.services.sink, "reader_filter", as_given)
    assert indexer.run(reader_filter(indexer.services, tenant.user("ana").id)).filter.outdated


@pytest.mark.long
@pytest.mark.parametrize("most", [5000, 2])
def test_a_write_that_lands_days_late_gives_no_reader_back(tenant, indexer, pay, monkeypatch, most):
    monkeypatch.setattr(lists, "MAX_ENTRIES", most)
    with refusing(indexer) as late:
        pay.folder.rename("Salaries")
        try_to_sync(indexer)
    pay.folder.restrict(["ben"])
    indexer.sync()
    step(indexer, 3 * DAY)
    for land in late:
        land()
    assert late and indexer.visible_to("ana") == pay.menu
    assert sum(len(one.fences) for one in listed(indexer)) <= most

    indexer.run(verify(indexer.services, repair=True))
    indexer.assert_exact()
    tenant.clock.advance(15 * DAY)
    indexer.sync()
    assert not listed(indexer)


@pytest.mark.long
def test_more_fences_than_a_filter_takes_hide_nothing_for_long(indexer, pay, monkeypatch):
    for module in (narrowings, lists):
        monkeypatch.setattr(module, "MAX_STAMPS", 2)
    with refusing(indexer) as late:
        pay.folder.rename("Salaries")
        try_to_sync(indexer)
        pay.files[0].restrict(["ben"])
        try_to_sync(indexer)
    indexer.sync()
    for file in pay.files[1:]:
        file.restrict(["ben"])
        indexer.sync()
    assert [len({fence.stamp for fence in one.fences.values()}) for one in listed(indexer)] == [1]
    indexer.assert_exact()
    for land in late:
        land()
    assert late and indexer.visible_to("ana") == pay.menu


def test_a_long_list_collapses_to_the_container_and_still_spares_other_people(indexer, pay, monkeypatch):
    monkeypatch.setattr(narrowings, "MAX_ENTRIES", 5)
    with refusing(indexer):
        CHANGES["each file restricted"](pay)
        try_to_sync(indexer)
        assert [len(one.pending) for one in listed(indexer)] == [1]
        assert (indexer.visible_to("ana"), indexer.visible_to("cleo")) == (set(), pay.cleos)
    indexer.sync()
    indexer.assert_exact()


def test_it_lasts_until_a_walk_of_many_slices_has_ended(indexer, pay, monkeypatch):
    services, found = indexer.services, []
    monkeypatch.setattr(subtrees, "SLICE", 0)
    monkeypatch.setattr(subtrees, "PAGE", 2)
    with refusing(indexer):
        pay.folder.restrict(["ben"])
        try_to_sync(indexer)
    while listed(indexer):
        due = indexer.run(services.state.find(Item, ("lane", "=", Queue.ACCESS.value)))
        message = Message(container=due[0].partition, items=(pay.folder.id,))
        indexer.run(dispatch(Queue.ACCESS, message.encode(), services))
        indexer.run(services.sink.refresh())
        found.append(indexer.visible_to("ana") & pay.urls)
        if len(found) > 20:
            break
    assert len(found) > 2 and not any(found)
    indexer.sync()
    indexer.assert_exact()
