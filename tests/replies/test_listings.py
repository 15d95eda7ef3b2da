"""Listings that get nowhere end, and delete nothing."""

import pytest

from m365index.graph.paging import MAX_EMPTY, MAX_REPEATED, Trails
from m365index.model.errors import EndlessError
from m365sim.model.custom_lists import custom_list
from m365sim.model.teams import CHAT_ROLES, ROLES, teams_of
from m365sim.server.damage import endless
from m365sim.server.faults import error_for


def pages_until_stopped(rows_of_page, link=str, most=1000):
    trails = Trails()
    for number in range(most):
        try:
            trails.step(link(number), [{"id": str(id)} for id in rows_of_page(number)], link(number + 1), "it")
        except EndlessError:
            return number + 1
    return None


def test_each_way_of_getting_nowhere_is_noticed():
    assert pages_until_stopped(lambda _: [1, 2]) == MAX_REPEATED + 1
    assert pages_until_stopped(lambda page: [page % 7, page % 11]) == MAX_REPEATED + 11
    assert pages_until_stopped(lambda page: [1] * (page % 2)) <= 2 * MAX_REPEATED + 2
    assert pages_until_stopped(lambda _: []) == MAX_EMPTY
    assert pages_until_stopped(lambda _: [], link=lambda _: "same") == MAX_REPEATED + 1
    assert pages_until_stopped(lambda page: range(page % 60 * 500, page % 60 * 500 + 500)) == 60 + MAX_REPEATED


def test_a_listing_with_long_gaps_and_repeats_goes_on():
    assert pages_until_stopped(lambda page: [page] if page % 150 == 0 else []) is None
    assert pages_until_stopped(lambda page: ["ancestor", page // 10]) is None


@pytest.mark.long
@pytest.mark.parametrize("repeating", [True, False])
@pytest.mark.parametrize("feed", ["users", "groups"])
def test_the_directory_is_read_another_way_when_its_delta_never_ends(tenant, sim, indexer, feed, repeating):
    inner = tenant.group("Apprentices", ["ana", "ben"])
    file = tenant.library("Works").file("plan.txt", readers=[tenant.group("Fitters", [inner])])
    sim.faults.rewrite(f"/{feed}/delta", endless(repeating=repeating))
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana") == {file.url}
    inner.remove("ana")
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == (set(), {file.url})


@pytest.mark.parametrize("route", ["getAllSites", "/drives$", "/lists$", "/items$", "/channels$", "/messages$"])
def test_an_endless_listing_fails_and_deletes_nothing(tenant, sim, indexer, route):
    team = teams_of(tenant).team("Works", ["ana"])
    urls = {team.general.post("hello", "ana").url, team.general.folder.file("plan.txt").url}
    urls |= {custom_list(tenant.site("Works"), "Orders").add("Sprocket").form_url}
    sources = [{"name": kind, "type": kind} for kind in ("files", "lists", "teams")]
    indexer.configure(tenant.app(roles=ROLES + CHAT_ROLES), source=sources).sync()
    sim.faults.rewrite(route, endless(repeating=True))
    indexer.sync(full=True)
    assert any("circle" in failure.detail for failure in indexer.failures())
    assert indexer.visible_to("ana") == urls


@pytest.mark.parametrize("linked", [True, False])
def test_many_role_assignments_are_read_in_pages(tenant, indexer, linked):
    tenant.switches.assignments_link_on = linked
    readers = [tenant.user(f"u{number}") for number in range(250)]
    row = custom_list(tenant.site("Works"), "Orders", readers=readers).add("Sprocket")
    assert indexer.configure(source=[{"name": "lists", "type": "lists"}]).sync().failed == 0
    assert indexer.visible_to("u0") == indexer.visible_to("u249") == {row.form_url}


@pytest.mark.parametrize("status", [None, 404, 410])
def test_changes_that_no_new_cursor_mends_start_one_crawl_and_no_more(tenant, sim, indexer, status):
    row = custom_list(tenant.site("Works", members=["ana"]), "Orders").add("Sprocket")
    indexer.configure(source=[{"name": "lists", "type": "lists"}]).sync()

    def lead_on(call, body):
        if "latest" not in call.target:
            if status:
                raise error_for(status)
            body["@odata.nextLink"] = body.pop("@odata.deltaLink")

    fault = sim.faults.rewrite("list_delta", lead_on)
    indexer.sync()
    assert sim.meter.calls["list_items"] == 1
    fault.stop()
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana") == {row.form_url}


@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize("link", ["@odata.nextLink", "@odata.deltaLink"])
def test_a_link_that_leads_nowhere_is_given_up_however_often_it_comes(tenant, sim, indexer, link, status):
    tenant.switches.page_size = 2
    orders = custom_list(tenant.site("Works", members=["ana"]), "Orders")
    urls = {orders.add(f"Sprocket {number}").form_url for number in range(3)}

    def spoil(_, body):
        if link in body:
            body[link] += "&spoilt"

    def refuse(call, _):
        if "spoilt" in call.target:
            raise error_for(status)

    sim.faults.rewrite("/items", refuse)
    fault = sim.faults.rewrite("/items", spoil)
    indexer.configure(source=[{"name": "lists", "type": "lists"}]).sync()
    assert not indexer.visible_to("ana")
    fault.stop()
    assert any(not indexer.sync().failed for _ in range(3))
    assert indexer.visible_to("ana") == urls


def test_a_directory_listing_whose_link_is_turned_down_starts_over(tenant, sim, indexer):
    tenant.switches.page_size = 1
    file = tenant.library("Works").file("plan.txt", readers=[tenant.group("Fitters", ["ana", "ben"])])
    link = f"{tenant.url}/v1.0/users/delta?$skiptoken=cut"
    fault = sim.faults.rewrite("/users/delta", lambda _, body: body | {"@odata.nextLink": link})
    assert indexer.sync().failed
    fault.stop()
    assert indexer.sync().failed == 0
    assert indexer.visible_to("ana") == indexer.visible_to("ben") == {file.url}


def test_a_directory_link_that_leads_nowhere_does_not_keep_a_member(tenant, sim, indexer):
    fitters = tenant.group("Fitters", ["ana", "ben"])
    file = tenant.library("Works").file("plan.txt", readers=[fitters])
    indexer.sync()
    fitters.remove("ana")
    sim.faults.fail("/groups/delta", 404, count=1)
    assert indexer.sync().failed == 0
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == (set(), {file.url})
