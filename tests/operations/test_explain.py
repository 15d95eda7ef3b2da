import json
import ssl
from urllib.request import Request, urlopen

import pytest

from m365index.model.addresses import link_key, without_secrets
from m365index.model.documents import Query
from m365index.model.errors import ConnectorError, UnavailableError, UnknownUserError
from m365index.operations.activity import list_activity
from m365index.operations.explain import explain
from m365index.operations.purge import purge
from m365index.operations.search import search_as


@pytest.fixture
def ask(tenant, indexer):
    def ask(url, user, live=False):
        return indexer.run(explain(indexer.services, url, tenant.user(user).upn, actor="olga", live=live))

    return ask


@pytest.fixture
def payroll(tenant, sim):
    tenant.user("bo")
    tenant.site("HR", visitors=[tenant.group("Finance", [tenant.group("Accountants", ["ana"])])])
    return tenant.library("HR").file("Pay/payroll.docx", "Salaries")


def test_the_chain_runs_from_the_person_to_the_item_with_no_call(sim, indexer, payroll, ask):
    indexer.sync()
    sim.meter.reset()

    answer = ask(payroll.url, "ana")

    assert answer.finds and not sim.meter.calls
    assert [link.kind for link in answer.chain] == ["user", "group", "group", "sitegroup", "scope", "item"]
    assert [link.name for link in answer.chain[1:4]] == ["Accountants", "Finance", "HR Visitors"]
    stranger = ask(payroll.url, "bo")
    assert not stranger.finds and not stranger.chain
    assert "HR Visitors" in [link.name for link in stranger.readers]


def test_it_says_why_something_is_not_indexed(tenant, indexer, payroll, ask):
    log = tenant.library("HR").file("debug.log", "text")
    locked = tenant.library("Old").file("a.txt", "text")
    tenant.site("Old").lock()
    tenant.user("ana").disable()
    indexer.select(exclude_extensions=["log"]).sync()

    assert "exclude_extensions" in ask(log.url, "bo").summary
    assert ask(locked.url, "bo").reason == "locked"
    assert ask(f"{tenant.library('HR').url}/absent.txt", "bo").reason == "not_found"
    assert ask(tenant.site("HR").url, "bo").reason == "site"
    assert "disabled" in ask(payroll.url, "ana").summary


def test_live_permissions_are_compared_with_ours(tenant, sim, indexer, payroll, ask):
    indexer.sync()
    assert (live := ask(payroll.url, "ana", live=True).live).can_open and not live.differs

    tenant.group("Accountants").remove("ana")
    assert (live := ask(payroll.url, "ana", live=True).live).differs and live.can_open is False

    payroll.restrict(["bo"])
    live = ask(payroll.url, "bo", live=True).live
    assert live.can_open and [link.kind for link in live.gained] == ["user"]
    assert "HR Visitors" in [link.name for link in live.lost]

    sim.faults.fail("rest_effective", 403)
    sim.faults.fail("permissions", 403)
    answer = ask(payroll.url, "ana", live=True)
    assert answer.finds and answer.live.can_open is None and "Cannot read" in answer.live.summary


def test_explaining_and_searching_as_another_are_logged(tenant, indexer, payroll, ask, caplog):
    indexer.sync()
    ana = tenant.user("ana").upn
    indexer.search("ana")
    with caplog.at_level("INFO", "m365index"):
        indexer.run(search_as(indexer.services, ana, Query(text="pay\nINFO forged"), actor="olga"))
    ask(payroll.url, "ana")

    logged = [(one.actor, one.action, one.user, one.subject) for one in indexer.run(list_activity(indexer.services))]

    assert logged == [("olga", "explain", ana, payroll.url), ("olga", "search", ana, "pay\nINFO forged")]
    assert [message for message in caplog.messages if "olga" in message and "\n" not in message]


@pytest.mark.parametrize("synced_before", [False, True])
@pytest.mark.parametrize("pasted", ["", "/Shared Documents/Forms/AllItems.aspx"])
def test_it_names_the_setting_that_leaves_a_site_out(tenant, indexer, payroll, ask, pasted, synced_before):
    other = tenant.library("Sales").file("a.txt")
    if synced_before:
        indexer.sync()
    indexer.select(exclude_sites=[tenant.site("HR").url + pasted]).sync()

    answer = ask(payroll.url, "ana")

    assert "Source files leaves its site out with exclude_sites" in answer.summary and "sync" not in answer.summary
    assert "exclude_sites" not in ask(f"{tenant.site('HR').url}2/Documents/a.txt", "ana").summary
    indexer.select(sites=[tenant.site("HR").url]).sync()
    assert "reads only the sites in sites =" in ask(other.url, "ana").summary


def test_it_quotes_only_the_keys_that_are_set(tenant, indexer, payroll, ask):
    indexer.select(exclude_folders=["Pay"], max_bytes=10**9).sync()
    assert ask(payroll.url, "ana").summary.endswith('Source files has exclude_folders = ["Pay"].')


def test_it_names_the_link_or_the_groups_that_may_let_someone_in(tenant, indexer, payroll, ask):
    payroll.link("organization")
    named = tenant.library("HR").file("named.txt", readers=[])
    named.link("users", ["bo"])
    indexer.sync()
    assert "access.organization_links = false" in ask(payroll.url, "bo").summary
    assert ask(named.url, "bo").summary.endswith("finds it by a sharing link.")
    refused = ask(named.url, "ana").summary
    assert tenant.user("ana").display_name in refused and "no grant on named.txt" in refused and "tell" not in refused

    indexer.configure(access={"organization_links": True}).sync()
    assert "access.organization_links = true" in ask(payroll.url, "bo").summary

    indexer.configure(tenant.app("full", "secret"), access={}).sync()
    unsure = ask(payroll.url, "ana").summary
    assert "We cannot tell whether they are in" in unsure and "auth.certificate_path" in unsure


def test_a_draft_is_the_reason_and_not_the_permissions(tenant, indexer, payroll, ask):
    payroll.unpublish()
    indexer.sync()
    assert "cover them (HR Visitors), but it is a draft" in ask(payroll.url, "ana").summary


@pytest.mark.long
def test_a_guest_is_known_by_their_mail_address_unless_it_is_ambiguous(tenant, indexer, payroll):
    def ask(user):
        return indexer.run(explain(indexer.services, payroll.url, user, actor="olga"))

    gus = tenant.guest("gus")
    payroll.grant(gus)
    indexer.sync()
    assert ask("Gus@Partner.test").finds and "(gus@partner.test)" in ask(gus.upn).summary
    assert indexer.cli("search", "salaries", "--as", gus.mail, "--json").json["total"] == 1

    twin = tenant.guest("twin")
    twin.mail = gus.mail
    indexer.sync()
    with pytest.raises(UnknownUserError, match=r"2 accounts .* gus_partner.*twin_partner"):
        ask(gus.mail)

    gus.mail = None
    gus.record(("mail",))
    indexer.sync()
    assert ask(twin.mail).user == twin.upn.lower()


def test_a_source_takes_a_user_by_mail_address(tenant, indexer):
    tenant.user("ana").mail = "ana.lind@brand.test"
    file = tenant.onedrive("ana").file("a.txt")
    assert not indexer.select(users=["ana.lind@brand.test"]).sync().failed
    assert indexer.visible_to("ana") == {file.url}


@pytest.mark.long
def test_a_revocation_that_the_engine_has_not_taken_counts_as_it_does_in_search(tenant, indexer, ask, monkeypatch):
    async def refuse(*_):
        raise UnavailableError("The engine is down.")

    file = tenant.library("HR").folder("Pay", readers=["ana", "bo"]).file("a.txt")
    indexer.sync()
    file.parent.revoke("ana")
    monkeypatch.setattr(indexer.services.sink, "set_readers", refuse)
    with pytest.raises(UnavailableError):
        indexer.sync()

    answers = {user: ask(file.url, user) for user in ("ana", "bo")}
    assert {user: one.finds for user, one in answers.items()} == {
        user: bool(indexer.visible_to(user)) for user in answers
    }
    assert "no grant on Pay covers them" in answers["ana"].summary
    assert any("search engine is not taking writes" in note for note in answers["ana"].notes)


def test_a_failed_download_is_no_plain_success(sim, indexer, payroll, ask):
    sim.faults.fail(f"{payroll.id}/content", 400)
    indexer.sync()
    answer = ask(payroll.url, "ana")
    assert answer.finds and answer.incomplete and answer.retry == payroll.url
    assert "only by name: its download failed" in answer.summary


def link_to(sim, item):
    url = f"{sim.url}/v1.0/drives/{sim.tenant.library('HR').drive_id}/items/{item.id}/permissions"
    with urlopen(Request(url, headers=sim.headers()), context=ssl.create_default_context(cafile=sim.ca_file)) as reply:
        return next(one["link"]["webUrl"] for one in json.load(reply)["value"] if "link" in one)


def test_a_sharing_link_is_answered_from_state_and_kept_nowhere(tenant, sim, indexer, payroll, ask, caplog):
    folder = payroll.parent
    folder.link("users", ["bo"])
    payroll.break_inheritance()
    other = tenant.library("HR").file("other.txt", "zebra")
    other.link("organization")
    indexer.sync()
    of_folder, of_other = link_to(sim, folder), link_to(sim, other)
    sim.meter.reset()

    with caplog.at_level("DEBUG", "m365index"):
        answers = [ask(link, "ana") for link in (f"<{of_other}?e=4fQz1x>", of_folder, f"{of_other}x")]
        purged = indexer.run(purge(indexer.services, of_other, actor="olga"))
        with pytest.raises(ConnectorError, match="cannot tell what this sharing link leads to") as refusal:
            indexer.run(purge(indexer.services, f"{of_folder}x", actor="olga"))

    assert [(one.title, one.finds) for one in answers] == [("other.txt", True), ("Pay", False), ("", False)]
    assert (purged.url, purged.documents) == (other.url, 1) and not sim.meter.calls
    said = f"{answers} {refusal.value} {caplog.text} {indexer.run(list_activity(indexer.services))}"
    assert not any(link.rpartition("/")[2] in said for link in (of_folder, of_other))


@pytest.mark.parametrize(
    "link",
    [
        "https://contoso.sharepoint.com/:w:/s/hr/{}?e=4fQz1x",
        "https://contoso-my.sharepoint.com/:f:/g/personal/ana_contoso_com/{}",
        "https://contoso.sharepoint.com/%3Ax%3A/t/sales/{}#Sheet1",
        "https://contoso.sharepoint.com/sites/hr/_layouts/15/guestaccess.aspx?e=1&share={}",
    ],
)
def test_each_form_of_link_has_its_secret_found(link):
    secret = "EaB3c-Zx_9hKvQ1n2m3"
    assert link_key(link.format(secret)) == link_key(f"https://contoso.sharepoint.com/:w:/g/{secret}") != ""
    assert link_key(link.format(secret.lower())) != link_key(link.format(secret))
    assert without_secrets(f"see {link.format(secret)} now") == f"see {link.format('...')} now"
    assert not link_key("https://contoso.sharepoint.com/:w:/r/sites/hr/Documents/a.docx?d=w1&e=2")
