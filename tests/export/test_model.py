"""An export equals the tenant: at first, after changes, and whatever the service does on the way."""

import random

import pytest

from m365index.export import records
from m365sim import Switches
from m365sim.model.custom_lists import custom_list
from m365sim.model.list_switches import ListSwitches
from m365sim.model.terms import term_group


@pytest.mark.long
def test_everything_matches_the_model(acme, out):
    out.run(content=True, versions="all").assert_matches_model(versions=True)
    assert (out.summary.outcome, out["problem"], out.summary.skipped) == ("clean", [], {"hidden_list": 1})
    assert out.one("site", "Ana")["owner"]["id"] == f"user:{acme.tenant.user('ana').id}"
    assert {record["origin"] for kind in records.KINDS for record in out[kind]} == {"acme.test"}


@pytest.mark.long
def test_a_later_run_exports_only_changes_and_deletions(acme, out, sim):
    out.run(content=True)
    ids = {name: out.one("file", name)["id"] for name in ("plan.txt", "secret.txt", "deck.txt")}
    assert out.run().changes() == []
    assert sim.meter.downloads == 0

    acme.plan.edit("three")
    acme.secret.rename("open.txt")
    acme.tenant.library("Sales").root.find("deck.txt").delete()
    changes = {(one["kind"], one["id"], "deleted" in one) for one in out.run().changes()}
    assert changes == {("file", id, name == "deck.txt") for name, id in ids.items()} | {
        ("scope", ids["secret.txt"], False)  # for its new URL
    }
    assert sim.meter.downloads == 1
    out.assert_matches_model()


def change_something(acme, chance, step):
    docs, tasks = acme.docs, acme.tasks
    item, folder = chance.choice([*docs.files, *docs.folders]), chance.choice([docs.root, *docs.folders])
    file, row, person = chance.choice(docs.files), chance.choice(tasks.rows), chance.choice(["ana", "bo", "eve"])
    acme.tenant.clock.advance(5)
    chance.choice(
        [
            lambda: folder.file(f"new{step}/file{step}.txt", f"text {step}"),
            lambda: file.edit(f"edit {step}", by=person),
            lambda: file.set_fields(Status=f"s{step}"),
            lambda: item.rename(f"name{step}"),
            lambda: folder in item.walk() or folder.find(item.name) or item.move(folder),
            lambda: (item.delete(), docs.file(f"after{step}.txt")),
            lambda: item.restrict([person]),
            lambda: item.restore_inheritance(),
            lambda: docs.grant(person),
            lambda: row.edit(Cost=step).attach(f"a{step % 2}.txt", f"attached {step}"),
            lambda: row.move(tasks.folder(f"Box{step % 3}")),
            lambda: (chance.choice([row, *tasks.folders]).delete(), tasks.add(f"Task {step}")),
            lambda: row.grant(person),
            lambda: (acme.finance.add(person), acme.hr.members.add(person), acme.hr.visitors.remove(acme.finance)),
        ]
    )()


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
def test_it_converges_under_random_changes_and_switches(acme, out, sim, seed):
    chance = random.Random(seed)
    acme.tenant.switches = Switches.draw(seed, metadata_edits_rewrite_office_files=False)
    acme.tenant.part(ListSwitches).draw(chance)
    out.run(content=True, versions="all")
    for turn in range(3):
        for step in range(10):
            change_something(acme, chance, turn * 10 + step)
        if turn == 1:
            sim.faults.expire_delta_tokens()
        out.run().assert_matches_model(versions=True)


def test_deleted_sites_lists_people_and_terms_go_with_their_files(acme, out):
    out.run(content=True)
    acme.archive.delete()
    acme.tenant.site("Sales").delete()
    acme.tasks.delete()
    acme.pay.delete()
    acme.tenant.user("bo").delete()
    acme.tenant.group("Accountants").delete()
    term_group(acme.tenant, "Company").sets.clear()
    out.run().assert_matches_model()
    assert not list(out.folder.rglob("*deck*"))


def test_a_file_that_changes_while_it_is_read_is_read_again(tenant, out, sim):
    docs = tenant.library("HR")
    edited, deleted = docs.file("a.txt", "short"), docs.file("b.txt", "gone")
    sim.faults.before("content", lambda: (edited.edit("much longer"), deleted.delete(tombstone=False)))
    out.run(content=True).assert_matches_model()
    assert out["problem"] == []


def test_a_list_spreads_over_shelves_and_queries(tenant, out):
    wide = custom_list(tenant.site("HR"), "Wide")
    for number in range(14):
        wide.column(f"Person{number}", "person")
    first = wide.add("first", **{f"Person{number}": tenant.user("ana") for number in range(14)})
    wide.items += [None] * 6000
    wide.add("last")
    out.run(versions="all").assert_matches_model(versions=True)
    for record in (out.one("item", first.name), out["version"][0]):
        assert [record["columns"][f"Person{number}"] for number in range(14)] == ["Ana"] * 14
    first.delete()
    out.run().assert_matches_model(versions=True)
