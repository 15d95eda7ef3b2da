"""A grant is read while the directory has nobody for it. The person turns up, and SharePoint announces nothing."""

import pytest

from m365index.access.claims import LOGIN
from m365index.model import principals
from m365index.operations import sync
from m365sim.model.custom_lists import custom_list
from m365sim.model.principals import Claim
from tests.indexer import FILES


@pytest.fixture(autouse=True)
def change_log_alone(monkeypatch):
    monkeypatch.setattr(sync, "RELISTED_EACH_RUN", 0)


def permission_reads(indexer):
    return sum(count for route, count in indexer.sim.meter.calls.items() if "permissions" in route)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_restored_account_regains_its_grants_for_one_reading_each(tenant, indexer, renamed):
    ana, gone, library = tenant.user("ana"), tenant.user("gone"), tenant.library("HR")
    urls = {library.folder("Pay", readers=[ana]).file("pay.txt").url, library.file("own.txt", readers=[ana]).url}
    library.file("other.txt", readers=[gone])
    indexer.sync()
    ana.delete()
    gone.delete()
    indexer.sync(full=True)
    ana.restore()
    if renamed:
        ana.rename("ana.new")
    indexer.sync()
    assert (indexer.visible_to(ana), permission_reads(indexer)) == (urls, 2)
    ana.disable()
    ana.enable()
    indexer.sync()
    assert permission_reads(indexer) == 0


def test_a_restored_group_regains_its_grants(tenant, indexer):
    group, site = tenant.group("Finance", ["ana"]), tenant.site("HR")
    site.visitors.add(group)
    urls = {site.library().file("pay.txt", readers=[group]).url, site.library().file("menu.txt").url}
    group.delete()
    indexer.sync()
    group.restore()
    indexer.sync()
    assert indexer.visible_to("ana") == urls


@pytest.mark.parametrize("arrives", ["created", "renamed"])
def test_a_grant_by_a_name_that_nobody_had_is_not_its_next_holders(tenant, indexer, arrives):
    """REST gives only the sign-in name of someone whom SharePoint has not tied to an account."""
    name, site = Claim(f"i:0#.f|membership|cleo@{tenant.domain}", "Cleo"), tenant.site("HR")
    site.visitors.add(name)
    site.library().file("menu.txt")
    custom_list(site, "Tasks").add("Spokes", readers=[name])
    tenant.user("ana")
    indexer.configure(source=[FILES, {"name": "lists", "type": "lists"}]).sync()
    person = tenant.user("cleo" if arrives == "created" else "ana")
    if arrives == "renamed":
        person.rename("cleo")
    for full in (False, True):
        indexer.sync(full=full)
        assert indexer.visible_to(person) == set()


def test_a_name_stays_with_a_renamed_account_until_another_takes_it(tenant, indexer):
    def holder():
        indexer.sync()
        return indexer.run(indexer.services.entra.resolve([name]))[name]

    cleo, ana = tenant.user("cleo"), tenant.user("ana")
    name = LOGIN + cleo.upn
    assert holder() == principals.user(cleo.id)
    cleo.rename("cleo.new")
    assert holder() == principals.user(cleo.id)
    ana.rename("cleo")
    assert holder() is None


def test_the_heir_of_a_deleted_accounts_name_gains_nothing(tenant, indexer):
    leaver = tenant.user("dev")
    tenant.library("HR").file("pay.txt", readers=[leaver])
    leaver.delete()
    indexer.sync()
    tenant.user("ben").rename(leaver.upn)
    for _ in "ab":
        indexer.sync()
        assert indexer.visible_to("ben") == set()
    assert permission_reads(indexer) == 0
