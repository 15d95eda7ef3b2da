"""Who finds a list item."""

from contextlib import closing

import pytest

from m365index.hosts.runner import Runner
from m365index.model.clock import DAY
from m365index.model.containers import Container
from m365index.pipeline.schedule.jobs import request
from m365sim import Drafts, Simulator, roles
from m365sim.model.custom_lists import custom_list
from m365sim.model.list_switches import ListSwitches
from m365sim.model.pages import site_pages
from tests.continuous.stepping import step
from tests.indexer import Indexer
from tests.machine.world import World

LISTS = {"name": "lists", "type": "lists"}


@pytest.fixture
def tasks(tenant, indexer):
    indexer.configure(source=[LISTS])
    return custom_list(tenant.site("HR", visitors=["ana", "cleo"], members=["ben"], owners=["dev"]), "Tasks")


def finders(indexer, url):
    indexer.assert_exact(("lists",))
    return {name for name in indexer.tenant.users if url in indexer.visible_to(name)}


def test_report_3_an_item_and_its_attachment_take_the_nearest_folders_permissions(tasks, indexer):
    tasks.folder("Private", readers=["ana"])
    row = tasks.add("Pay", folder=tasks.folder("Private/Inner")).attach("slip.txt", "text")
    indexer.sync()
    assert finders(indexer, row.form_url) == finders(indexer, row.attachment_url("slip.txt")) == {"ana"}

    tasks.folder("Private/Inner").move(None)
    indexer.sync()
    assert finders(indexer, row.attachment_url("slip.txt")) == {"ana", "ben", "cleo", "dev"}


@pytest.mark.long
def test_permission_changes_that_delta_hides_arrive_by_the_log_without_a_crawl(sim, tasks, indexer):
    folder = tasks.folder("Plans")
    row = tasks.add("Plan", folder=folder).attach("plan.txt", "text")
    indexer.sync()
    for change, expected in (
        (lambda: folder.restrict(["ana", "cleo"]), {"ana", "cleo"}),
        (lambda: row.revoke("cleo"), {"ana"}),
        (row.restore_inheritance, {"ana", "cleo"}),
        (lambda: folder.revoke("ana"), {"cleo"}),
    ):
        change()
        indexer.sync()
        assert "list_items" not in sim.meter.calls
        assert finders(indexer, row.attachment_url("plan.txt")) == expected


def test_a_new_item_in_a_folder_that_just_went_private_does_not_wait_for_the_log(tenant, tasks, indexer):
    inner = tasks.folder("Plans/Inner")
    indexer.sync()
    indexer.sim.faults.fail("rest_changes", 403)
    tasks.folder("Plans").restrict(["ana"])
    row = tasks.add("Merger", folder=inner)

    async def follow_notification(services):
        site = tasks.site
        async with Runner(services, one_off=True) as runner:
            await request(services, [f"changes/list:{site.collection_id},{site.web_id},{tasks.id}"])
            await runner.drain()
        await services.sink.refresh()

    indexer.sim.meter.reset()
    indexer.run(follow_notification(indexer.services))
    assert finders(indexer, row.form_url) == {"ana"}


@pytest.mark.parametrize("authors_in_delta", [True, False])
def test_people_find_only_their_own_items_while_they_can_read_the_list(tenant, tasks, indexer, authors_in_delta):
    tenant.switches.authors_in_delta = authors_in_delta
    tasks.configure(read_security=2)
    indexer.sync()
    row = tasks.add("Claim", author="ana", folder=tasks.folder("May")).attach("bill.txt", "text")
    indexer.sync()
    assert finders(indexer, row.attachment_url("bill.txt")) == {"ana", "dev"}

    tasks.site.visitors.remove("ana")
    indexer.sync()
    assert finders(indexer, row.form_url) == {"dev"}

    tasks.configure(read_security=1)
    indexer.sync()
    assert finders(indexer, row.form_url) == {"ben", "cleo", "dev"}


@pytest.mark.parametrize(
    ("visibility", "own_items", "expected"),
    [
        (Drafts.READERS, False, {"ana", "ben", "cleo", "dev", "edda"}),
        (Drafts.EDITORS, False, {"ben", "dev", "edda"}),
        (Drafts.APPROVERS, False, {"ana", "dev"}),
        (Drafts.EDITORS, True, {"dev"}),
        (Drafts.APPROVERS, True, {"ana", "dev"}),
    ],
)
def test_unapproved_items(tasks, indexer, visibility, own_items, expected):
    tasks.grant("edda", roles.CONTRIBUTE)
    tasks.configure(moderation=True, draft_visibility=visibility, read_security=1 + own_items)
    row = tasks.add("Idea", author="ana")
    indexer.sync()
    assert finders(indexer, row.form_url) == expected

    row.publish()
    indexer.sync()
    assert finders(indexer, row.form_url) == {"ana", "dev"} | (set() if own_items else {"ben", "cleo", "edda"})


def test_reports_1_and_2_a_link_admits_only_its_holders_to_its_item_until_it_ends(tenant, tasks, indexer):
    row, other = tasks.add("Shared", readers=[]), tasks.add("Other", readers=[])
    row.link("organization", ["ana"], expires=tenant.clock.now() + 600)
    row.grant(tenant.guest("finn"), expires=tenant.clock.now() + 600)
    indexer.sync()
    assert (finders(indexer, row.form_url), finders(indexer, other.form_url)) == ({"ana", "finn"}, set())

    tenant.clock.advance(700)
    indexer.sync()
    assert finders(indexer, row.form_url) == set()


def test_organization_links_admit_the_tenant_on_request(tenant, tasks, indexer):
    row = tasks.add("Shared", readers=[])
    row.link("organization")
    indexer.configure(access={"organization_links": True}).sync()
    assert (indexer.visible_to("cleo"), indexer.visible_to(tenant.guest("finn"))) == ({row.form_url}, set())


def test_an_item_whose_permissions_cannot_be_read_is_withheld_and_reported(sim, tasks, indexer):
    row = tasks.add("Pay", readers=["ana"])
    sim.faults.fail(r"items\(1\)/roleassignments", 403)
    indexer.sync()
    assert not any(map(indexer.visible_to, indexer.tenant.users))
    assert [(failure.url, failure.reason) for failure in indexer.failures()] == [(row.form_url, "permissions")]


def test_read_access_finds_direct_grants_and_reports_the_rest(tenant, tasks, indexer):
    direct, inherited = tasks.add("Direct", readers=["ana"]).attach("a.txt", "text"), tasks.add("Inherited")
    custom_list(tasks.site, "Claims").configure(read_security=2).add("Claim")
    census = indexer.configure(tenant.app("read")).sync().census
    assert (finders(indexer, direct.attachment_url("a.txt")), finders(indexer, inherited.form_url)) == ({"ana"}, set())
    assert census.hidden_from_site_groups == 1
    assert census.skipped_containers == {"own_items_list_needs_full_control": 1}

    tenant.part(ListSwitches).people_in_permissions = False
    indexer.sync()
    assert finders(indexer, direct.form_url) == set()


def test_a_client_secret_takes_every_list_for_one_of_own_items_and_says_so(tenant, tasks, indexer):
    row = tasks.add("Claim", author="ana", readers=["ana", "cleo"]).attach("bill.txt", "text")
    summary = indexer.configure(tenant.app("full", "secret")).sync()
    assert finders(indexer, row.form_url) == {"ana"}
    assert summary.skipped == {"attachments_unreadable": 1}
    assert any("client secret" in note for note in summary.notes)


@pytest.mark.long
@pytest.mark.parametrize(
    ("seed", "access", "credential"),
    [(1, "full", "certificate"), (2, "selected", "certificate"), (3, "read", "certificate"), (4, "full", "secret")],
)
def test_random_changes_leak_nothing_and_lose_nothing(tmp_path, seed, access, credential):
    world = World(seed, aspects=("lists",))
    with Simulator(world.tenant) as sim, closing(Indexer(sim, tmp_path)) as indexer:
        world.install(indexer, access, credential)
        for _ in range(3):
            indexer.sync()
            indexer.assert_exact(tuple(world.gathered("ORACLES")))
            for _ in range(10):
                world.change()


@pytest.mark.long
@pytest.mark.parametrize("access", [("read", "certificate"), ("full", "secret")])
def test_below_full_control_an_unchanged_sync_lists_no_columns(tenant, sim, tasks, indexer, access):
    tenant.clock.advance(DAY - tenant.clock.now() % DAY)
    ana, pages = tenant.user("ana"), site_pages(tasks.site)
    tasks.column("Owner", "person")
    rows = [tasks.add(f"Task {n}", author=ana, readers=[ana], Body="spokes", Owner=ana) for n in range(5)]
    pages.page("News", "rims", description="spokes", author=ana, readers=[ana])
    tenant.switches.page_size = 3
    indexer.configure(tenant.app(*access), source=[LISTS, {"name": "pages", "type": "pages"}]).sync()

    summary = indexer.sync()
    asked = {call.query["$expand"] for call in sim.meter.recent if call.kind in ("list_items", "list_item")}
    assert asked and not any(column in query for query in asked for column in ("Body", "Owner", "Description"))
    assert (summary.indexed, sim.meter.calls["list_item"], len(indexer.visible_to(ana, "spokes"))) == (0, 0, 6)

    rows[0].revoke(ana)
    rows[4].edit(Body="hubs")
    rows[4].changed_at = -1  # so that only the crawl shows it
    indexer.sync()
    assert (indexer.visible_to(ana, "hubs"), len(indexer.visible_to(ana, "spokes"))) == ({rows[4].form_url}, 4)

    ana.display_name = "Ana Quill"
    tenant.clock.advance(DAY)
    indexer.sync()
    assert indexer.visible_to(ana, "Quill") >= {row.form_url for row in rows[1:]}


def test_a_list_whose_new_settings_cannot_be_read_is_withheld_meanwhile(tenant, sim, indexer):
    site = tenant.site("Works", members=["ana", "ben"])
    claims, menu = custom_list(site, "Claims"), custom_list(site, "Menu").add("Soup")
    indexer.configure(source=[{"name": "lists", "type": "lists"}]).sync()

    claims.configure(read_security=2).add("Hotel", author="ben")
    fault = sim.faults.fail("sitegroups", 500)
    indexer.sync()
    assert indexer.visible_to("ana") == {menu.form_url}
    fault.stop()
    indexer.sync()
    indexer.assert_exact(("lists",))


@pytest.mark.parametrize("kind", ["list", "library"])
def test_an_item_that_went_private_unannounced_is_not_opened_up_with_its_folder(tenant, indexer, kind):
    site = tenant.site("Works", visitors=["ana", "ben"])
    place = custom_list(site, "Claims") if kind == "list" else site.library()
    place.folder("private", readers=["ben"])
    outer, inner = place.folder("private/outer"), place.folder("private/outer/inner")
    secret, plain = (place.add(name, folder=inner) if kind == "list" else inner.file(f"{name}.txt") for name in "ab")
    sources = ("lists", "files")
    indexer.configure(source=[{"name": name, "type": name} for name in sources]).sync()
    jobs = [f"changes/{container.id}" for container in indexer.run(indexer.services.state.find(Container))]

    secret.break_inheritance()
    secret.granted_at = -1  # as where delta does not list a bare break
    outer.move(None if kind == "list" else place.root)
    step(indexer, timer=lambda services: request(services, jobs))
    assert indexer.visible_to("ana") == {plain.form_url if kind == "list" else plain.url}
    indexer.assert_exact(sources)
