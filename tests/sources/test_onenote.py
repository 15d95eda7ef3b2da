import pytest

from m365index.graph.costs import Service
from m365index.operations.sync import sync
from m365index.pipeline.schedule.jobs import request
from m365index.sources.onenote.source import OneNoteSource
from m365sim.model.notebooks import RECYCLE_BIN, onenote_of
from m365sim.model.sign_ins import sign_ins_of
from m365sim.server.rates import Rates
from tests.continuous.serving import eventually

ONENOTE = {"name": "onenote", "type": "onenote"}


@pytest.fixture
def onenote(tenant):
    return onenote_of(tenant)


@pytest.fixture
def notebook(tenant, onenote):
    return onenote.notebook(tenant.site("HR", visitors=["ana", "ben"], admins=["crawler"]), "Handbook")


@pytest.fixture
def select(tenant, indexer):
    account = sign_ins_of(tenant).with_password(indexer.app, "crawler")
    return lambda **keys: indexer.configure(source=[ONENOTE | account | keys])


@pytest.fixture(autouse=True)
def installed(select):
    select()


@pytest.mark.parametrize("ids_hold_guids", [True, False])
def test_pages_have_the_readers_of_their_sections_file(onenote, notebook, indexer, ids_hold_guids):
    onenote.ids_hold_guids = ids_hold_guids
    leave = onenote.page(onenote.section(notebook, "Policies/2027/Leave"), "Holiday", "<p>Urlaub für alle</p>")
    pay = onenote.page(onenote.section(notebook, "Private/Pay"), "Salaries")
    onenote.page(onenote.section(notebook, f"{RECYCLE_BIN}/OneNote_DeletedPages"), "Deleted")
    notebook.folder("Private").restrict(["ana"])
    summary = indexer.sync()
    assert (summary.failed, summary.skipped) == (0, {})
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({leave.url, pay.url}, {leave.url})
    hit = indexer.search("ben", "für").hits[0]
    assert (hit.title, hit.type, hit.path) == ("Holiday", "note", "Handbook/Policies/2027/Leave")


@pytest.mark.long
@pytest.mark.parametrize("access", ["full", "read"])
def test_only_what_changed_is_fetched(tenant, sim, onenote, notebook, select, indexer, access):
    indexer.app = tenant.app(access)
    select(**sign_ins_of(tenant).with_password(indexer.app, "crawler"))
    section = onenote.section(notebook.restrict(["ana", "ben"]), "Leave")
    edited, deleted, _ = (onenote.page(section, title) for title in ("One", "Two", "Three"))
    tenant.clock.advance(3600)
    assert indexer.sync().downloaded == 3
    notebook.rename("Manual").revoke("ben")
    indexer.sync()
    assert sim.meter.calls["note_pages"] + sim.meter.calls["note_content"] == 0
    indexer.assert_exact(("onenote",))
    edited.edit("<p>rewritten</p>")
    deleted.delete()
    assert (indexer.sync().deleted, sim.meter.calls["note_content"]) == (1, 1)
    assert indexer.visible_to("ana", "rewritten") == {edited.url}
    assert (indexer.sync(full=True).indexed, len(indexer.visible_to("ana"))) == (0, 2)


def test_an_edit_arrives_where_page_times_never_move_and_links_name_no_page(onenote, notebook, indexer):
    onenote.page_times_move = onenote.links_name_pages = False
    page = onenote.page(onenote.section(notebook, "Leave"), "Holiday")
    indexer.sync()
    page.edit("<p>rewritten</p>")
    indexer.sync()
    assert indexer.visible_to("ana", "rewritten") == {f"{notebook.url}?wd=target%28Leave.one%2FHoliday%29"}


@pytest.mark.long
def test_filters(tenant, onenote, notebook, select, indexer):
    places = (tenant.team_site("Sales", ["ana"]), tenant.onedrive("ana"))
    books = [notebook, *(onenote.notebook(place, "Notes").grant("crawler") for place in places)]
    site, group, user = (onenote.page(onenote.section(book, "Main"), "Page") for book in books)
    for keys, expected in [
        ({}, [site, group, user]),
        ({"site_notebooks": False}, [group, user]),
        ({"group_notebooks": False, "user_notebooks": False}, [site]),
        ({"notebooks": ["Hand", "No.*"], "sites": [places[0].url, notebook.site.url]}, [group]),
        ({"exclude_notebooks": ["Notes"]}, [site]),
        ({"exclude": ["handbook/main/page"]}, [group, user]),
    ]:
        select(**keys).sync()
        assert indexer.visible_to("ana") == {page.url for page in expected}, keys


def test_a_notebook_in_the_onedrive_of_a_deleted_user_is_still_read(tenant, onenote, indexer):
    section = onenote.section(onenote.notebook(tenant.onedrive("ana"), "Notes").grant("crawler").grant("ben"), "Main")
    before = onenote.page(section, "Before")
    indexer.sync()
    tenant.user("ana").delete()
    after = onenote.page(section, "After", "<p>handover</p>")
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ben"), indexer.visible_to("ben", "handover")) == ({before.url, after.url}, {after.url})


def test_a_section_that_the_account_cannot_open_is_skipped_with_the_reason(tenant, onenote, indexer):
    onenote.page(onenote.section(onenote.notebook(tenant.onedrive("ana"), "Diary"), "Main"), "Dear diary")
    summary = indexer.sync()
    assert (summary.failed, summary.skipped) == (0, {"not_shared_with_account": 1})
    assert indexer.visible_to("ana") == set()


@pytest.mark.long
def test_row_30_a_library_that_is_too_large_is_a_failure_and_deletes_nothing(tenant, onenote, notebook, indexer):
    sections = [onenote.section(notebook, name) for name in "ABC"]
    pages = [onenote.page(section, "Old") for section in sections]
    elsewhere = onenote.section(onenote.notebook(tenant.site("IT", visitors=["ana", "crawler"]), "Runbook"), "Main")
    indexer.sync()
    onenote.item_limit = 4
    new = [onenote.page(section, "New") for section in (elsewhere, *sections)]
    assert indexer.sync().failed == 1
    (failure,) = indexer.failures()
    assert failure.url.startswith(notebook.url)
    assert "5,000" in failure.detail
    assert "10008" in failure.detail
    assert indexer.visible_to("ana") == {page.url for page in (*pages, new[0])}
    onenote.item_limit = 5000
    assert not indexer.sync().failed
    assert len(indexer.visible_to("ana")) == 7


@pytest.mark.long
def test_the_hourly_limit_is_kept_and_no_revocation_waits_for_it(tenant, sim, onenote, notebook, indexer):
    tenant.part(Rates).enforced = True
    for number in range(25):
        section = onenote.section(notebook, f"Section {number}")
        for page in range(12 if number else 110):
            onenote.page(section, f"Page {page}")
    tenant.clock.advance(3600)
    services = indexer.services
    running = indexer.start(sync(services))
    eventually(lambda: indexer.run(services.governor.bulk_wait(Service.ONENOTE)) > 600, seconds=90)
    eventually(lambda: bool(indexer.visible_to("ben")))
    notebook.restrict(["ana"])
    indexer.run(request(services, [f"area/site:{notebook.site.collection_id}"]))
    eventually(lambda: not indexer.visible_to("ben"))
    assert sim.meter.calls["note_pages"] + sim.meter.calls["note_content"] <= 400
    tenant.clock.advance(3700)
    summary = running.result()
    assert (len(indexer.visible_to("ana")), summary.failed) == (398, 0)
    assert sim.meter.throttled <= 4  # 1%: a call may arrive later than it was sent


def test_a_mapping_has_fesss_fields(onenote, notebook, indexer, monkeypatch):
    page = onenote.page(onenote.section(notebook, "Policies/Leave"), "Holiday", "<p>28 days</p>")
    seen, describe = {}, OneNoteSource.describe

    def note(self, placed, extracted):
        seen.update(self.variables(placed, extracted))
        return describe(self, placed, extracted)

    monkeypatch.setattr(OneNoteSource, "describe", note)
    indexer.sync()
    book = seen["notebook"]
    assert (book["name"], book["web_url"], book["contents"]) == ("Handbook", page.url, "Holiday\n28 days")
    assert book["size"] == 15
    assert book["created"] < book["last_modified"]
    assert seen["section"] == {"name": "Leave", "groups": ["Policies"]}


def test_a_page_has_the_author_of_its_section(tenant, onenote, notebook, indexer):
    section = onenote.section(notebook, "Leave")
    section.author = tenant.user("ben")
    onenote.page(section, "Holiday")
    indexer.sync()
    assert [hit.author for hit in indexer.search("ana", "author:ben").hits] == ["Ben"]


def test_a_section_is_found_by_its_address_where_the_account_cannot_open_its_notebook(onenote, notebook, indexer):
    onenote.ids_hold_guids = False
    readers = [indexer.tenant.user("ana"), *sign_ins_of(indexer.tenant).accounts.values()]
    pages = [
        onenote.page(onenote.section(notebook, name).restrict(readers), "Holiday") for name in ("C# 100%", "A/Pay")
    ]
    notebook.restrict(["ben"])
    indexer.sync()
    assert indexer.visible_to("ana") == {page.url for page in pages}


def test_a_section_that_is_renamed_while_it_is_sought_by_name_loses_no_page(onenote, notebook, sim, indexer):
    onenote.ids_hold_guids = False
    section = onenote.section(notebook, "Leave")
    onenote.page(section, "Holiday", "text")
    indexer.sync()
    section.rename("Absence.one")
    renamed = sim.faults.before("/onenote/sections$", lambda: section.rename("Away.one"))
    indexer.sync()
    assert renamed.struck and len(indexer.visible_to("ana")) == 1
    assert not indexer.services.tally["deleted"]


@pytest.mark.parametrize("status", [400, 404])
def test_pages_gain_no_reader_until_their_changed_section_is_listed(tenant, sim, onenote, notebook, indexer, status):
    section, private = (onenote.section(notebook, name).restrict(["ana"]) for name in ("Leave", "Pay"))
    moved, stays = (onenote.page(section, title) for title in ("Salaries", "Holiday"))
    tenant.clock.advance(3600)
    indexer.sync()
    sim.faults.fail("note_pages", status, count=1000)
    moved = moved.move(private)
    section.grant("ben")
    indexer.sync()
    assert indexer.visible_to("ben") == set()
    assert stays.url in indexer.visible_to("ana")

    sim.faults.clear()
    tenant.clock.advance(3600)
    indexer.sync()
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({moved.url, stays.url}, {stays.url})
