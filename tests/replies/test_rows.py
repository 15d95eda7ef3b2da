"""One odd row costs at most its own item, and says why."""

import pytest

from m365sim import Drafts
from m365sim.model.custom_lists import custom_list
from m365sim.model.notebooks import onenote_of
from m365sim.model.pages import site_pages
from m365sim.model.sign_ins import sign_ins_of
from m365sim.model.teams import ROLES, teams_of
from m365sim.server.damage import ABSENT, broken_off, setting

LISTS = {"name": "lists", "type": "lists"}


@pytest.fixture
def library(tenant):
    return tenant.library("Works", readers=["ana", "ben"])


@pytest.mark.parametrize("size", [-48213, ABSENT, None, "big", 3])
def test_a_size_is_only_a_hint(sim, library, indexer, size):
    file = library.file("Box/plan.txt", "sprocket")
    for name in ("Box", "plan.txt"):
        sim.faults.rewrite("delta", setting("size", size, name=name))
    assert indexer.select(min_bytes=2).sync().failed == 0
    assert indexer.visible_to("ana", "sprocket") == {file.url}


@pytest.mark.parametrize("path", ["createdDateTime", "createdBy", "createdBy/user", "file/hashes", "webUrl"])
@pytest.mark.parametrize("value", ["n/a", -7])
def test_a_field_that_decides_no_access_costs_nothing(sim, library, indexer, path, value):
    file = library.file("Box/plan.txt", "sprocket")
    sim.faults.rewrite("delta", setting(path, value))
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana", "sprocket") == {file.url}


@pytest.mark.long
@pytest.mark.parametrize(("path", "value"), [("parentReference", 7), ("name", ABSENT), ("id", None), ("", "junk")])
@pytest.mark.parametrize("full", [False, True])
def test_a_damaged_row_withholds_its_item_alone_until_it_is_whole(sim, library, indexer, path, value, full):
    odd, other = library.file("odd.txt", "sprocket"), library.file("other.txt")
    indexer.sync()
    odd.restrict(["ana"])
    fault = sim.faults.rewrite("delta", setting(path, value, name="odd.txt"))
    assert indexer.sync(full).failed
    assert (odd.url, "damaged") in {(failure.url, failure.reason) for failure in indexer.failures()}
    assert indexer.visible_to("ben") == indexer.visible_to("ana") == {other.url}

    assert [indexer.sync() for _ in range(3)][-1].failed == 0
    assert indexer.sync().skipped["damaged"]
    fault.stop()
    summary = indexer.sync(full=True)
    assert (summary.failed, summary.skipped, sim.meter.downloads) == (0, {}, 0)
    indexer.assert_exact()


def test_a_row_that_is_damaged_once_is_read_again_in_the_same_sync(sim, library, indexer):
    indexer.sync()
    file = library.file("new.txt")
    sim.faults.rewrite("delta", setting("", None, name="new.txt"), count=1)
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana") == {file.url}


def test_a_damaged_grant_costs_that_grant(tenant, sim, indexer):
    file = tenant.library("Works").file("plan.txt", readers=["ana", "ben"])

    def spoil(_, body):
        for row in body["value"]:
            if tenant.user("ben").id in str(row):
                row["expirationDateTime"] = "soon"

    sim.faults.rewrite("permissions", spoil)
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({file.url}, set())


def test_a_damaged_member_costs_that_member(tenant, sim, indexer):
    file = tenant.library("Works").file("plan.txt", readers=[tenant.group("Fitters", ["ana", "ben"])])

    def spoil(_, body):
        for member in (member for group in body["value"] for member in group.get("members@delta", ())):
            member["id"] = 7 if member["id"] == tenant.user("ben").id else member["id"]

    sim.faults.rewrite("/groups/delta", spoil)
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({file.url}, set())


@pytest.mark.parametrize("route", ["getAllSites", "/drives$"])
def test_a_damaged_site_or_library_stops_no_other_and_removes_nothing(tenant, sim, library, indexer, route):
    known = library.file("plan.txt")
    indexer.sync()
    new = tenant.library("Stores", readers=["ana"]).file("stock.txt")
    for url in (library.url, library.site.url):
        sim.faults.rewrite(route, setting("id", [], webUrl=url))
    indexer.sync(full=True)
    assert {failure.reason for failure in indexer.failures()} == {"damaged"}
    assert indexer.visible_to("ana") == {known.url, new.url}


def test_half_an_emoji_costs_nothing(tenant, sim, indexer):
    page = site_pages(tenant.site("Works", members=["ana"])).page("Party", "sprocket")
    sim.faults.rewrite("/items", setting("fields/Title", "Party \U0001f389 \ud83d"))
    assert indexer.configure(source=[{"name": "pages", "type": "pages"}]).sync().failed == 0
    assert [(hit.url, hit.title) for hit in indexer.search("ana", "sprocket").hits] == [
        (page.url, "Party \U0001f389 \ufffd")
    ]


@pytest.mark.parametrize("change", [broken_off, lambda *_: b"", lambda *_: {"error": {"code": "generalException"}}])
@pytest.mark.parametrize("route", ["(?i)/getchanges", "delta", "permissions", "batch"])
def test_a_success_that_breaks_off_is_asked_for_again(sim, library, indexer, route, change):
    files = [library.file(f"{number}.txt", readers=["ana", "ben"]) for number in range(3)]
    indexer.sync()
    fault = sim.faults.rewrite(route, change, count=1)
    for file in files:
        file.revoke("ben")
    assert (indexer.sync().failed, fault.struck) == (0, 1)
    indexer.assert_exact()


def test_items_are_placed_without_the_folder_field(tenant, sim, indexer):
    orders = custom_list(tenant.site("Works", members=["ana", "ben"]), "Orders")
    top, inner = orders.add("Sprocket"), orders.add("Flywheel", folder=orders.folder("Private", readers=["ben"]))
    sim.faults.rewrite("/items", setting("fields/FileDirRef", ABSENT))
    assert indexer.configure(source=[LISTS]).sync().failed == 0
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({top.form_url}, {top.form_url, inner.form_url})

    sim.faults.rewrite("/items", setting("webUrl", inner.form_url, id=str(inner.number)))
    assert indexer.sync(full=True).failed == 1
    assert indexer.visible_to("ana") == indexer.visible_to("ben") == {top.form_url}


@pytest.mark.parametrize("setting_name", ["ReadSecurity", "DraftVersionVisibility"])
def test_a_list_setting_that_is_left_out_is_not_guessed(tenant, sim, indexer, setting_name):
    claims = custom_list(tenant.site("Works", visitors=["ana", "ben"]), "Claims")
    indexer.configure(source=[LISTS]).sync()
    claims.configure(read_security=2, draft_visibility=Drafts.EDITORS).add("Sprocket", author="ben")
    sim.faults.rewrite("/_api/web/lists", setting(setting_name, ABSENT))
    assert indexer.sync(full=True).failed
    assert not indexer.visible_to("ana")


@pytest.mark.parametrize("row", [None, {"id": 7}])
def test_a_damaged_message_or_note_stops_no_other(tenant, sim, indexer, row):
    general, onenote = teams_of(tenant).team("Works", ["ana", "reader"]).general, onenote_of(tenant)
    section = onenote.section(onenote.notebook(tenant.site("Works"), "Shop"), "Oil")
    urls = {general.post("sprocket", "ana").url, onenote.page(section, "Linseed").url}
    app = tenant.app(roles=ROLES)
    account = sign_ins_of(tenant).with_password(app, "reader")
    for route in ("/messages$", "getAllMessages", "allMembers", "note_pages"):
        sim.faults.rewrite(route, lambda _, body: body["value"].insert(0, row))
    indexer.configure(app, source=[{"name": "t", "type": "teams"}, {"name": "o", "type": "onenote"} | account]).sync()
    assert indexer.visible_to("ana") == urls
