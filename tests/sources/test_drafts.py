"""The published version under a draft, for files, pages and list items."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from m365index.library.index import Index
from m365index.model import principals
from m365index.model.changes import Upsert
from m365index.model.items import Item
from m365index.model.passages import NoSuchDocumentError
from m365index.model.texts import Extracted, Outcome
from m365index.operations.audit import audit
from m365index.operations.census import take_census
from m365index.operations.explain import explain
from m365index.operations.purge import purge
from m365index.pipeline.publish.downloads import Download, store_texts
from m365index.sources import files
from m365index.sources.lists import listing
from m365index.sources.versions import published_in
from m365sim import Drafts
from m365sim.model.custom_lists import custom_list
from m365sim.model.labels import ROLE, labels_of
from m365sim.model.list_switches import ListSwitches
from m365sim.model.lists import Moderation
from m365sim.model.pages import site_pages
from tests.extract.test_labels import custom
from tests.extract.test_labels import word as office_file
from tests.retrieval.service import embedding_service

SOURCES = [{"name": name, "type": name, "filters": ["Stage"]} for name in ("files", "lists", "pages")]


@dataclass
class Subject:
    item: object
    url: str
    revise: Callable[[str], object]
    """Saves a draft with this text."""


@pytest.fixture
def site(tenant, indexer):
    """Eve is a visitor too, as editors mostly are."""
    indexer.configure(source=SOURCES)
    return tenant.site("HR", visitors=["ana", "eve"], members=["eve"], owners=["olga"])


@pytest.fixture(params=["file", "page", "item"])
def subject(request, site):
    rules = {"moderation": True, "draft_visibility": Drafts.EDITORS}
    if request.param == "file":
        item = site.library().configure(minor_versions=True, **rules).file("leave.txt", "holidays", author="olga")
        made = Subject(item, item.url, lambda text: item.draft(text, by="eve"))
    elif request.param == "page":
        item = site_pages(site).configure(**rules).page("Leave", "holidays", author="olga")
        made = Subject(item, item.url, lambda text: item.write(text, by="eve"))
    else:
        item = custom_list(site, "Rules").configure(**rules).add("Leave", author="olga", Notes="holidays").publish()
        made = Subject(item, item.form_url, lambda text: item.edit(by="eve", Notes=text))
    item.set_fields(Stage="final")
    return made


def documents(indexer):
    return indexer.run(take_census(indexer.services)).documents


def found(indexer, word):
    """Who finds the word, each once."""
    totals = {who: indexer.search(who, f'"{word}"').total for who in ("ana", "eve", "olga")}
    assert max(totals.values()) <= 1
    return {who for who, total in totals.items() if total}


@pytest.mark.parametrize("indexed_before", [False, True])
def test_readers_find_the_published_version_and_editors_the_draft(tenant, indexer, subject, indexed_before):
    if indexed_before:
        indexer.sync()
    published_at = subject.item.modified
    tenant.clock.advance(600)
    subject.revise("layoffs").set_fields(Title="Cuts", Stage="rough")
    indexer.sync()

    for word in ("holidays", "final"):
        assert found(indexer, word) == {"ana"}
    for word in ("layoffs", "cuts", "rough"):
        assert found(indexer, word) == {"eve", "olga"}
    for who, stage in (("ana", "final"), ("eve", "rough")):
        results = indexer.search(who, facets=True)
        assert ([hit.url for hit in results.hits], results.facets["Stage"]) == ([subject.url], [(stage, 1)])
    (hit,) = indexer.search("ana").hits
    assert (hit.title.lower().removesuffix(".txt"), hit.modified) == ("leave", int(published_at))


@pytest.mark.long
def test_it_follows_rejection_scheduling_publishing_and_unpublishing(indexer, subject):
    subject.revise("layoffs")
    for status in (Moderation.PENDING, Moderation.DENIED, Moderation.SCHEDULED):
        subject.item.draft(status=status)
        indexer.sync()
        assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})

    subject.item.publish()
    indexer.sync()
    assert documents(indexer) == 1
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == (set(), {"ana", "eve", "olga"})

    subject.item.unpublish()  # The history still holds the approved version with the holidays.
    indexer.sync()
    assert (indexer.visible_to("ana"), found(indexer, "layoffs")) == (set(), {"eve", "olga"})


def test_the_text_that_was_published_is_kept_and_its_document_never_rewritten_for_a_second_draft(sim, indexer, subject):
    indexer.sync()
    (before,) = indexer.search("ana").hits
    for text in ("layoffs", "bonuses"):
        subject.revise(text)
        sim.meter.reset()
        summary = indexer.sync()
        assert (sim.meter.calls["version"], summary.deleted) == (0, 0)
        assert sim.meter.downloads == subject.url.endswith(".txt")
    assert (summary.indexed, [hit.id for hit in indexer.search("ana").hits]) == (1, [before.id])
    sim.meter.reset()
    assert (indexer.sync(full=True).indexed, sim.meter.downloads) == (0, 0)


def test_a_version_that_was_published_between_two_rounds_is_fetched(indexer, subject):
    indexer.sync()
    subject.revise("bonuses").publish()
    subject.revise("layoffs")
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "bonuses")) == (set(), {"ana"})


def test_a_draft_that_readers_saw_leaves_them_even_if_the_published_version_cannot_be_fetched(sim, indexer, subject):
    subject.item.container.configure(draft_visibility=Drafts.READERS)
    subject.revise("layoffs")
    indexer.sync()
    assert found(indexer, "layoffs") == {"ana", "eve", "olga"}
    subject.item.container.configure(draft_visibility=Drafts.EDITORS)
    for kind in ("content", "version"):
        sim.faults.fail(kind, 404)
    indexer.sync()
    assert "ana" not in found(indexer, "layoffs")


def test_passages_reading_and_the_feed_give_each_person_one_version(indexer, subject):
    subject.revise("layoffs")
    indexer.sync()
    index, ids = Index(indexer.services), {who: indexer.search(who).hits[0].id for who in ("ana", "eve")}
    fed = [change for change in indexer.run(index.changes()).changes if isinstance(change, Upsert)]
    for who, other, word in (("ana", "eve", "holidays"), ("eve", "ana", "layoffs")):
        person = index.as_user(indexer.tenant.user(who).id)
        assert {passage.id for passage in indexer.run(person.retrieve("holidays layoffs"))} == {ids[who]}
        assert word in indexer.run(person.read(ids[who])).text
        with pytest.raises(NoSuchDocumentError):
            indexer.run(person.read(ids[other]))
        held = set(indexer.run(person.filter()).principals)
        assert [one.id for one in fed if held & set(one.readers) and not held & set(one.unless)] == [ids[who]]


def test_explain_audit_and_purge_take_both_versions_for_one_item(tenant, indexer, subject):
    subject.revise("layoffs")
    indexer.sync()
    for who in ("ana", "eve", "olga"):
        answer = indexer.run(explain(indexer.services, subject.url, tenant.user(who).id, actor="olga"))
        assert answer.finds and any("published version, 1.0" in note for note in answer.notes) == (who == "ana")
    report = indexer.run(audit(indexer.services))
    assert (report.items, report.disagreements) == (2, [])
    assert indexer.run(purge(indexer.services, subject.url, actor="olga", rebuild=False)).documents == 2


def test_both_versions_follow_a_revocation_and_a_deletion(tenant, site, indexer, subject):
    subject.revise("layoffs")
    indexer.sync()
    subject.item.restrict(readers=["eve"], editors=["ana"])
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"eve"}, {"ana"})
    subject.item.delete()
    indexer.sync()
    assert documents(indexer) == 0


def test_state_that_holds_only_the_draft_gains_the_published_version(monkeypatch, indexer, subject):
    subject.revise("layoffs")
    with monkeypatch.context() as earlier:
        for module in (files, listing):
            earlier.setattr(module, "set_term", lambda container: None)
        indexer.sync()
    assert indexer.visible_to("ana") == set()
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})


def test_a_client_secret_shows_no_published_version_for_certain(tenant, indexer, subject):
    subject.revise("layoffs").restrict(readers=["ana"])
    indexer.configure(tenant.app("full", "secret")).sync()
    assert indexer.visible_to("ana") == set()


def test_a_pages_file_gives_its_text_where_graph_leaves_that_out(tenant, site, indexer):
    tenant.part(ListSwitches).bodies_in_versions = False
    site_pages(site).page("Leave", "holidays <für> all").write("layoffs")
    indexer.sync()
    assert not indexer.failures()
    assert [hit.snippet for hit in indexer.search("ana").hits] == ["holidays <für> all"]


def test_attachments_have_no_versions_and_so_go_with_the_draft(site, indexer):
    rules = custom_list(site, "Rules").configure(moderation=True, draft_visibility=Drafts.EDITORS)
    row = rules.add("Leave").publish().edit(Title="Cuts").attach("list.txt", "layoffs")
    indexer.sync()
    assert (indexer.visible_to("ana"), found(indexer, "layoffs")) == ({row.form_url}, {"eve", "olga"})


def test_people_dates_and_terms_read_as_they_did_before_the_draft(tenant, site, indexer):
    library = site.library().column("Owner", "person").column("Due_x0020_on", "date").column("Topic", "term")
    file = library.file("leave.txt").set_fields(
        Owner=tenant.user("olga"), Due_x0020_on="2026-03-01T00:00:00Z", Topic="Pay"
    )
    indexer.sync()
    before = indexer.search("ana").hits
    assert "Pay" in before[0].snippet
    file.draft("layoffs").set_fields(Owner=tenant.user("eve"), Topic="Cuts")
    indexer.sync()
    assert indexer.search("ana").hits == before


@pytest.mark.parametrize(("drafted", "types"), [({}, [("Document", 1)]), ({"ContentType": "Notice"}, [])])
def test_a_published_file_has_its_content_type_and_never_its_drafts(site, indexer, drafted, types):
    library = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS)
    file = library.file("a.txt").set_fields(Stage="final")
    file.draft("layoffs").set_fields(**drafted)
    indexer.select(filters=["Content type"]).sync()
    assert indexer.search("ana", facets=True).facets.get("Content type", []) == types


def test_without_added_columns_a_published_file_has_its_own_title(site, indexer):
    file = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS).file("a.txt")
    file.set_fields(Title="Holidays").draft("more").set_fields(Title="Layoffs")
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})


def test_a_sink_that_is_given_people_is_given_each_for_one_version(tenant, monkeypatch, indexer, subject):
    """As Fess is, whose own pages use no filter of ours."""
    subject.revise("layoffs")
    monkeypatch.setattr(type(indexer.services.sink), "understands", lambda _, one: one.startswith("user"))
    indexer.sync()
    written = [item.published.readers for item in indexer.run(indexer.services.state.find(Item)) if item.published]
    for who in ("ana", "eve", "olga"):
        assert sum(principals.user(tenant.user(who).id) in readers for readers in written) == 1
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})


@pytest.mark.parametrize("embedded_again", [False, True])
def test_the_meaning_of_a_draft_leads_no_plain_reader_to_its_item(site, indexer, subject, embedded_again):
    def passages(who, question):
        person = Index(indexer.services).as_user(indexer.tenant.user(who).id)
        return [one.text for one in indexer.run(person.retrieve(question))]

    with embedding_service() as service:
        subject.item.container.configure(draft_visibility=Drafts.READERS)
        subject.revise("salary")
        indexer.configure(embeddings=service.section).sync()
        assert "salary" in passages("ana", "pay")[0]
        subject.item.container.configure(draft_visibility=Drafts.EDITORS)
        service.status = 200 if embedded_again else 400
        indexer.sync()
        service.status = 200
        indexer.restart()
        assert ["holidays" in text for text in passages("ana", "pay holidays")] == [True]
        assert passages("ana", "pay") == passages("ana", "lodging")
        assert ["salary" in text for text in passages("eve", "salary holidays")] == [True]


def test_everybody_finds_a_checked_out_file_as_it_was_checked_in(site, indexer):
    file = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS).file("a.txt", "holidays")
    file.check_out("eve").draft("layoffs")
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana", "eve", "olga"}, set())
    file.check_in()
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})


def test_a_download_that_was_sent_the_draft_does_not_pass_for_the_published_text(sim, site, indexer):
    file = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS).file("a.txt", "holidays")
    sim.faults.before("content", lambda: file.draft("layoffs"))
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})

    # Another worker, which began before the draft was known, stores what it was sent.
    services = indexer.services
    (item,) = (one for one in indexer.run(services.state.find(Item)) if one.entry.release)
    late = Download(item.entry.version, Extracted(outcome=Outcome.TEXT, text="layoffs"), doubtful=True)
    assert not late.fits(item)
    indexer.run(store_texts(services, [replace(item, entry=replace(item.entry, release=None))], {item.id: late}))
    file.rename("b.txt")
    indexer.sync()
    assert (found(indexer, "holidays"), found(indexer, "layoffs")) == ({"ana"}, {"eve", "olga"})


@pytest.mark.parametrize("indexed_before", [False, True])
def test_a_published_version_is_under_its_own_label_and_its_drafts(tenant, site, indexer, indexed_before):
    labels, library = labels_of(tenant), site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS)
    secret = labels.label("Secret")
    was = labels.assign(library.file("was.docx", office_file(custom(secret.id))), secret)
    will, never = library.file("will.docx", office_file()), library.file("never.docx", office_file())
    indexer.configure(tenant.app(roles=[ROLE]), labels={"enabled": True, "rules": {"Secret": "skip"}})
    if indexed_before:
        indexer.sync()
    for file, now in ((was, ()), (will, (secret,)), (never, ())):
        labels.assign(file.draft("layoffs"), *now)
    assert indexer.sync().downloaded == (2 if indexed_before else 4)
    assert (indexer.visible_to("ana"), indexer.visible_to("eve")) == ({never.url}, {was.url, never.url})


def version(label, current=True, level=1, status=0):
    marks = {"OData__x005f_Level": level, "OData__x005f_ModerationStatus": status}
    return {"VersionLabel": label, "IsCurrentVersion": current, **marks}


@pytest.mark.parametrize(
    "under",
    [
        [version("1.0", current=False)],
        [version("1.0", current=None)],
        [version("1.0", level=2)],
        [version("1.0", level=255)],
        [version("1.0", level=None)],
        [version("1.0", status=2)],
        [version("1.1")],
        [version("2.0"), version("1.0")],
    ],
)
def test_a_version_counts_as_published_only_if_every_mark_says_so(under):
    draft = version("2.1", level=2, status=3)
    assert published_in([draft, version("2.0")], []).label == "2.0"
    assert published_in([draft, *under], []) is None


@pytest.mark.long
def test_a_crawl_with_a_tenth_under_drafts_and_20_columns_is_within_a_tenth_of_its_floor(sim, site, indexer):
    library = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS)
    for number in range(800):
        file = library.file(f"{number}.txt", b"x").set_fields(**{f"Column{each}": "y" for each in range(20)})
        if number % 10 == 0:
            file.draft(b"z")
    indexer.configure(source=SOURCES[:1]).sync()
    assert [indexer.search(who, "y", limit=0).total for who in ("ana", "eve")] == [800, 800]
    assert sim.meter.downloads == 880
    assert sim.meter.ru <= 1.10 * (880 + 5 * sim.meter.calls["permissions"])


def test_a_download_that_failed_before_a_draft_was_known_is_no_failure_of_the_published_version(site, indexer):
    file = site.library().configure(minor_versions=True, draft_visibility=Drafts.EDITORS).file("a.txt", "holidays")
    file.draft("layoffs")
    indexer.sync()
    (item,) = (one for one in indexer.run(indexer.services.state.find(Item)) if one.entry.release)
    Download(item.entry.version, error="It was changed after it was listed").apply(item, 0.0)
    assert item.failed is None
    Download(item.entry.version, error="Refused", release=item.entry.release).apply(item, 0.0)
    assert item.failed.error == "Refused"
