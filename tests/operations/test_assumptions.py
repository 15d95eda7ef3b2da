"""`doctor --assumptions`, against a tenant that behaves as we assume and one that does not."""

import msgspec
import pytest

from m365index.model.clock import DAY
from m365index.operations.assumptions import try_assumptions
from m365index.operations.assumptions.catalogue import ASSUMPTIONS
from m365sim.model.custom_lists import custom_list
from m365sim.model.list_switches import ListSwitches
from m365sim.model.notebooks import onenote_of
from m365sim.model.sign_ins import sign_ins_of
from m365sim.model.site_policies import SitePolicies
from m365sim.server.damage import ABSENT, paths_in, put

SOURCES = [{"name": "files", "type": "files"}, {"name": "lists", "type": "lists"}]


@pytest.fixture(autouse=True)
def library(tenant, indexer):
    site = tenant.site("Secret Project", visitors=["ana"], members=["eve"], admins=["root"])
    library = site.library()
    library.configure(minor_versions=True, draft_visibility=1)
    library.grant(tenant.group("Board", ["bo"], owners=["olga"]).owners_claim)
    library.file("menu.txt", "text")
    library.file("draft.txt", "text", draft=True)
    library.file("pay.txt", "text", readers=["eve"])
    tasks = custom_list(site, "Tasks")
    tasks.configure(moderation=True, draft_visibility=2)
    custom_list(site, "Links").add("Intranet")
    tasks.add("Approved")
    tasks.add("Waiting").draft(by="eve")
    indexer.configure(source=SOURCES)
    return library


def results(indexer, *names):
    chosen = [one for one in ASSUMPTIONS if one.name in names]
    return [one.result for one in indexer.run(try_assumptions(indexer.services, chosen)).assumptions]


def without(*properties):
    def change(_, body):
        for path in reversed([path for path in paths_in(body) if path[-1] in properties]):
            put(body, path, ABSENT)

    return change


@pytest.mark.long
def test_before_any_sync_it_reports_within_budget_and_names_nothing(tenant, sim, indexer):
    tenant.switches.rest_cost = 5
    sim.meter.reset()
    done = indexer.cli("doctor", "--assumptions")
    assert (done.returncode, sim.meter.downloads, done.stdout.count("confirmed") > 12) == (0, 0, True), done.stdout
    assert sim.meter.ru <= 500
    assert not [word for word in ("Secret", "secret-project", "http", "@", tenant.id, ".txt") if word in done.stdout]


def test_a_large_tenant_costs_no_more(tenant, sim, indexer):
    for number in range(60):
        tenant.site(f"Site {number}").library().file("a.txt", "text", readers=["ana"])
    found = indexer.run(try_assumptions(indexer.services))
    assert sim.meter.ru <= found.resource_units + 2 <= 252
    assert b"Site " not in msgspec.json.encode(found).replace(b"Site policies", b"")


@pytest.mark.parametrize(
    ("name", "switch", "level"),
    [
        ("drive_permissions", "permissions_shown_to_readers", "read"),
        ("list_permissions", "people_in_permissions", "read"),
        ("site_groups", "site_groups_for_readers", "read"),
        ("unique_flag", "unique_flag_for_readers", "read"),
        ("change_log", "change_log_for_readers", "read"),
        ("barriers_shown", "barriers_shown_to_readers", "read"),
        ("group_events", "group_events_name_group", "full"),
        ("revocations_in_delta", "revocations_listed", "full"),
        ("hashes", "hashes", "full"),
    ],
)
@pytest.mark.parametrize("holds", [True, False])
def test_each_follows_its_switch(tenant, indexer, library, name, switch, level, holds):
    holders = (tenant.switches, tenant.part(ListSwitches), tenant.part(SitePolicies))
    setattr(next(one for one in holders if hasattr(one, switch)), switch, holds)
    shared = library.file("shared.txt", "text", readers=["ana", "eve"])
    tenant.clock.advance(8 * DAY)
    shared.revoke("ana")
    library.site.group("Auditors", ["bo"])
    indexer.configure(app=tenant.app(level))
    assert results(indexer, name) == ["confirmed" if holds else "refuted"]


@pytest.mark.parametrize(
    ("name", "route", "change"),
    [
        ("object_ids", "/_api/", without("AadObjectId")),
        ("folder_field", "/items$", without("FileDirRef")),
        ("approval_field", "/items$", without("_ModerationStatus")),
        ("admins_read_all", "rest_effective", lambda *_: {"High": "0", "Low": "0"}),
    ],
)
def test_each_follows_what_the_service_sends(sim, indexer, name, route, change):
    assert results(indexer, name) == ["confirmed"]
    sim.faults.rewrite(route, change)
    assert results(indexer, name) == ["refuted"]


def test_tokens_and_the_view_threshold(tenant, sim, indexer):
    names = ("view_threshold", "onedrive_token", "admin_token")
    assert results(indexer, *names) == ["no example found", "no example found", "confirmed"]
    tenant.onedrive("ana").file("a.txt", "text")
    indexer.sync()
    sim.faults.rewrite("/_api/web/lists", lambda _, body: body | {"ItemCount": 5001})
    assert results(indexer, *names) == ["confirmed"] * 3
    sim.faults.fail("/personal/.*/_api/|SPO.Tenant", 401)
    sim.faults.fail("/_api/.*/items$", 400, code="-2147024860, Microsoft.SharePoint.SPQueryThrottledException")
    assert results(indexer, *names) == ["refuted"] * 3


@pytest.mark.parametrize("holds", [True, False])
def test_section_ids(tenant, indexer, library, holds):
    onenote = onenote_of(tenant)
    onenote.ids_hold_guids = holds
    onenote.page(onenote.section(onenote.notebook(library.site, "Handbook"), "Leave"), "Holiday")
    account = sign_ins_of(tenant).with_password(indexer.app, "root")
    indexer.configure(source=[{"name": "notes", "type": "onenote"} | account]).sync()
    assert results(indexer, "section_ids") == ["confirmed" if holds else "refuted"]


@pytest.mark.parametrize(
    ("name", "route", "change", "person", "word"),
    [
        ("scopes_in_delta", "delta", without("shared"), "ana", "pay"),
        ("library_drafts", "/drives/", lambda _, body: _approve_all(body), "ana", "draft"),
        ("owners_claim", "permissions", without("siteUser"), "bo", "menu"),
        ("list_drafts", "/v1.0/.*/lists/.*/items", lambda _, body: _approve_all(body), "ana", "waiting"),
    ],
)
def test_what_would_leak_is_withheld_until_the_tenant_confirms(sim, indexer, name, route, change, person, word):
    assert results(indexer, name) == ["confirmed"]
    odd = sim.faults.rewrite(route, change)

    assert results(indexer, name) == ["refuted"]
    notes = indexer.sync().notes
    assert (indexer.visible_to(person, word), name in " ".join(notes)) == (set(), True)
    assert results(indexer, name) == ["refuted"]

    odd.stop()
    assert results(indexer, name) == ["confirmed"]
    indexer.sync(full=True)
    indexer.assert_exact(("files", "lists"))


def _approve_all(body):
    for path in paths_in(body):
        if path[-1] in ("_ModerationStatus", "_UIVersionString"):
            put(body, path, 0)
        elif path[-1] == "versionId":
            put(body, path, "1.0")
        elif path[-1] == "level":
            put(body, path, "published")


def test_the_daily_audit_tries_those_that_could_leak(tenant, sim, indexer):
    sim.faults.rewrite("delta", without("shared"))
    indexer.sync()
    tenant.clock.advance(DAY)
    assert "scopes_in_delta" in " ".join(indexer.sync().notes)
    assert indexer.visible_to("ana", "pay") == set()


def _mark(change):
    def rewrite(_, body):
        for row in body["value"]:
            for version in row.get("Versions", ()):
                version |= change(version)

    return rewrite


@pytest.mark.long
@pytest.mark.parametrize(
    "change",
    [
        _mark(lambda _: {"IsCurrentVersion": True}),
        _mark(lambda version: {"IsCurrentVersion": version["VersionLabel"] not in ("2.0", "3.0")}),
        _mark(lambda _: {"OData__x005f_Level": 1}),
        without("IsCurrentVersion"),
    ],
    ids=["all are current", "a superseded one is current", "a draft has the published level", "no marks"],
)
def test_no_published_version_is_trusted_while_the_marks_do_not_fit(sim, indexer, library, change):
    assert results(indexer, "published_versions") == ["no example found"]
    library.file("plan.txt", "first").edit("second").draft("layoffs")
    withdrawn = library.file("oops.txt", "mistake").edit("withdrawn").unpublish()
    library.file("held.txt", "first").edit("second").check_out("eve")
    indexer.sync()
    assert results(indexer, "published_versions") == ["confirmed"]
    odd = sim.faults.rewrite("/_api/.*/items$", change)

    assert results(indexer, "published_versions") == ["refuted"]
    indexer.sync()
    assert withdrawn.url not in indexer.visible_to("ana")
    assert not indexer.visible_to("ana", "plan") and indexer.visible_to("ana", "menu")
    assert indexer.visible_to("eve", "layoffs")

    odd.stop()
    assert results(indexer, "published_versions") == ["confirmed"]
    indexer.sync()
    indexer.assert_exact(("files", "lists"))


def test_a_version_that_still_awaits_an_approval_that_was_turned_off_refutes_nothing(indexer, library):
    library.configure(minor_versions=False, moderation=True).file("plan.txt", "first").draft("layoffs")
    library.configure(moderation=False)
    indexer.sync()
    assert results(indexer, "published_versions") == ["confirmed"]
