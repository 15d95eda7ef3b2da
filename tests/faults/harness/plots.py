"""Changes that belong together, with the workers caught in between. Chance alone seldom lines up three such things.

A plot fixes only the outline. Which changes, which job and which step are drawn, and the storm's faults go on.
"""

from m365sim import Drafts
from m365sim.model.lists import Moderation


def _pair(stage):
    """Two changes that are safe in this order. Whoever learns of the second alone leaks or loses the leaf."""
    inner, outer, leaf, top, insider = stage.inner, stage.outer, stage.leaf, stage.top, stage.insider
    close = [
        ("restrict the inner folder", lambda: inner.restrict([insider])),
        ("restrict the inner folder", lambda: inner.restrict([insider])),
        ("restrict the leaf", lambda: leaf.restrict([insider])),
        ("move the leaf to the private folder", lambda: leaf.move(stage.private)),
    ]
    open_up = [
        ("move the outer folder to the top", lambda: outer.move(top)),
        ("move the outer folder to the top", lambda: outer.move(top)),
        ("share the outer folder", lambda: outer.grant(stage.outsider)),
    ]
    pairs = [
        *([stage.chance.choice(close), stage.chance.choice(open_up)] for _ in range(5)),
        [("revoke", lambda: stage.private.revoke(insider)), ("edit the leaf", stage.edit)],
        _move_and_delete(stage),
    ]
    return stage.chance.choice(pairs)


def _move_and_delete(stage):
    return [
        ("move the inner folder to the top", lambda: stage.inner.move(stage.top)),
        ("delete the outer folder", stage.outer.delete),
    ]


async def between_two_pages(stage):
    """A listing shows the tenant as it never was."""
    stage.change("edit the leaf", stage.edit)
    stage.change("add to the outer folder", lambda: [stage.add(stage.outer) for _ in range(stage.chance.randint(2, 4))])
    folder = stage.outer if stage.maybe(0.85) else stage.inner
    stage.change("rename a folder", lambda: folder.rename(stage.world.word()))
    stage.ask("changes" if stage.maybe(0.85) else "crawl")
    await stage.pages(1 if stage.maybe(0.7) else 2)
    for name, change in _pair(stage):
        stage.change(name, change)
        if stage.maybe(0.2):
            await stage.answers(3)


async def missed_changes(stage):
    """The cursor is lost, and the crawl that makes up for that meets rounds and rereads."""
    for name, change in _move_and_delete(stage) if stage.maybe(0.7) else _pair(stage):
        stage.change(name, change)
    stage.change("expire the cursor", stage.rig.sim.faults.expire_delta_tokens)
    stage.ask("changes")
    await (stage.pages(3) if stage.maybe(0.3) else stage.interrupt("crawl", "freeze", ["save seen"], 4))
    for name, change in stage.chance.sample(_nudges(stage), stage.chance.randint(1, 2)):
        stage.change(name, change)
    stage.ask("changes", "area")
    await stage.rest()
    await stage.run.wake()


def _nudges(stage):
    """Each makes the product read the inner folder's permissions again, perhaps without being shown the folder."""
    return [
        ("revoke from the inner folder", lambda: stage.inner.revoke(stage.insider)),
        ("add to the inner folder", lambda: stage.add(stage.inner)),
        ("edit the leaf", stage.edit),
    ]


LANDMARKS = {
    "changes": ["save container", "save item", "save item", "narrowings"],
    "crawl": ["find seen", "find seen", "find seen", "save seen", "save item"],
    "access": ["save item", "set readers", "find item"],
    "content": ["save item", "write"],
    "area": ["membership", "save membership", "save container"],
    "directory": ["membership", "save membership", "save directory_cursor"],
}
"""For each kind of work, the steps around which it is stopped."""


def _there_and_back(stage, work):
    """A change that the work will see, and a later one that makes what it saw wrong."""
    inner, who = stage.inner, stage.outsider
    if work in ("area", "directory"):
        group = stage.container.site.top.visitors if work == "area" else stage.world.tenant.group("Finance")
        stage.change("share the inner folder with a group", lambda: inner.grant(group))
        return ("join the group", lambda: group.add(who)), ("leave it", lambda: group.remove(who))
    nudge = stage.chance.choice(_nudges(stage))
    return stage.chance.choice(
        [
            (("share the inner folder", lambda: inner.grant(who)), ("revoke", lambda: inner.revoke(who))),
            (("move it up", lambda: inner.move(stage.top)), ("move it back", lambda: inner.move(stage.private))),
            (nudge, ("delete the inner folder", inner.delete)),
            (nudge, ("revoke", lambda: inner.scope.revoke(stage.insider))),
            (nudge, ("let the inner folder inherit", inner.restore_inheritance)),
        ]
    )


async def overtaken(stage):
    """A worker stops halfway, the tenant moves on, another worker takes over, and the first may wake meanwhile."""
    work = stage.chance.choice([*LANDMARKS, "changes", *["crawl"] * 4])
    job, (there, back) = "changes" if work in ("access", "content") else work, _there_and_back(stage, work)
    stage.change(*there)
    stage.ask(job)
    await stage.interrupt(work, "freeze", LANDMARKS[work], 3)
    stage.change(*back)
    if stage.maybe(0.85):
        await stage.run.skip(stage.chance.choice([130, 130, 420]))
        stage.ask(job, *(["area"] if stage.maybe(0.3) else []))
    else:
        stage.ask("crawl" if job == "changes" else "changes")
    await (stage.pages(3, least=2) if stage.maybe(0.75 if work == "crawl" else 0.2) else stage.rest())
    if stage.maybe(0.85 if work == "crawl" else 0.5):
        await stage.run.wake()


async def late_member(stage):
    """A worker stops just before it stores a new member, and wakes when another has seen that member leave."""
    work = stage.chance.choice(["area", "directory"])
    there, back = _there_and_back(stage, work)
    stage.ask("changes")
    await stage.rest()
    stage.change(*there)
    stage.ask(work)
    await stage.interrupt(work, "freeze", ["save membership"], 1)
    stage.change(*back)
    await stage.run.skip(130)
    stage.ask(work)
    await stage.rest()
    await stage.run.wake()


async def unannounced(stage):
    """A folder loses a reader, of which the listing may say nothing, and then gets a new item."""
    scope = stage.inner.scope
    stage.change("revoke", lambda: scope.revoke(stage.insider))
    stage.change("add to the inner folder", lambda: stage.add(stage.inner))
    stage.ask("changes")


async def hidden_midway(stage):
    """Something is removed, and its whole container is shut before the product has dealt with that."""
    leaf, site = stage.leaf, stage.container.site
    if stage.is_list:
        stage.change("remove the leaf's attachments", lambda: [leaf.detach(name) for name in list(leaf.attachments)])
    else:
        stage.change("delete the inner folder", stage.inner.delete)
    stage.ask(job := stage.chance.choice(["crawl", "crawl", "crawl", "changes"]))
    await (
        stage.pages(3)
        if stage.maybe(0.2)
        else stage.interrupt(job, "kill", ["save container", *["save item"] * 4], 4, 1)
    )
    if stage.maybe(0.7):
        stage.rig.tick()
        await stage.rest()
    stage.change("lock the site", site.lock)
    stage.ask("area", "changes")
    await stage.rest()
    if stage.maybe(0.8):
        stage.change("reopen the site", site.reopen)
        stage.ask("area")


async def changed_rules(stage):
    """An item gets its status under one set of rules, and is read under another."""
    chance, container = stage.chance, stage.container

    def set_rules(moderation):
        rules = {"moderation": moderation, "minor_versions": stage.maybe(0.3)}
        rules["draft_visibility"] = chance.choice(list(Drafts))
        stage.change(f"set {rules}", lambda: container.configure(**rules))

    set_rules(moderation=stage.maybe(0.8))
    stage.change("make the leaf a draft", lambda: stage.leaf.draft(status=chance.choice(list(Moderation)[1:])))
    if stage.maybe(0.5):
        stage.ask("area", "changes")
        await stage.answers(20)
    set_rules(moderation=stage.maybe(0.2))
    stage.ask("area", "changes")


async def revised(stage):
    """Drafts come and go over a published version, faster than they are read and fetched."""
    chance, leaf, word = stage.chance, stage.leaf, stage.world.word
    rules = {"moderation": stage.is_list or stage.maybe(0.4), "minor_versions": not stage.is_list}
    rules["draft_visibility"] = chance.choice([Drafts.EDITORS, Drafts.APPROVERS])
    stage.change(f"set {rules}", lambda: stage.container.configure(**rules))
    stage.ask("area")
    await stage.rest()
    draft = ("save a draft", lambda: leaf.edit(Title=word()) if stage.is_list else leaf.draft(word()))
    others = [("edit", stage.edit), ("publish", leaf.publish), ("publish", leaf.publish), ("unpublish", leaf.unpublish)]
    for _ in range(chance.randint(1, 3)):
        for change in (chance.choice(others), draft):
            stage.change(*change)
            stage.ask("changes", *["crawl"] * stage.maybe(0.2))
            await (stage.rest() if stage.maybe(0.3) else stage.answers(8))


PLOTS = {
    between_two_pages: 6,
    missed_changes: 6,
    overtaken: 11,
    late_member: 3,
    unannounced: 2,
    hidden_midway: 1,
    changed_rules: 2,
    revised: 4,
}
PLOTS_IN_LISTS = PLOTS | {hidden_midway: 8}
