"""Teams in continuous running, on the tenant's clock: polled once a day, and told of changes by notifications."""

from collections import defaultdict
from itertools import pairwise

import pytest
from msgspec import convert

from m365index.hosts.timers import tick
from m365index.model.arrivals import Arrival
from m365index.model.clock import DAY, HOUR, MINUTE
from m365index.model.jobs import Job
from m365index.model.principals import kind_of
from m365index.model.records import Marker
from m365index.operations.doctor.installation import check_webhook
from m365index.operations.scheduled_audit import audit_when_due
from m365index.operations.subscriptions import subscription_health
from m365index.pipeline.schedule.jobs import request
from m365index.pipeline.schedule.polls import poll_everything_soon
from m365index.pipeline.webhooks.inbox import Inbox, Notification
from m365index.report.people import People, read_roster
from m365index.sources.daily import ask_now
from m365index.storage.access_patterns import assign, update
from m365sim.model.subscriptions import subscriptions_of
from m365sim.model.teams import CHAT_ROLES, MEMBER_ROLES, ROLES, teams_of
from m365sim.routes import subscriptions
from m365sim.server.notifications import notification
from tests.continuous.stepping import job, step

EVERYTHING = ("teams", "chats", "attachments")
TEAMS_CALLS = ("teams", "channels", "chats", "members", "messages", "replies", "message", "export")


class Company:
    def __init__(self, indexer):
        self.indexer, self.tenant, self.teams = indexer, indexer.tenant, teams_of(indexer.tenant)
        self.sales, self.lab = (
            self.teams.team("Sales", ["ana", "ben"]),
            self.teams.team("Lab", ["cleo"], owners=["dev"]),
        )
        self.general, self.private = self.sales.general, self.sales.channel("Deals", "private", ["ana", "ben"])
        self.shared = self.lab.channel("Joint", "shared", [self.sales, "cleo"])
        self.chat = self.teams.chat(["ana", "ben", "cleo"], "Lunch")
        self.places = (self.general, self.private, self.shared, self.chat, self.lab.general)
        self.posts = [place.post("first", "ana") for place in self.places]
        self.graph = subscriptions_of(self.tenant)
        self.graph.on_post = lambda: None  # `hear` delivers instead
        self.tenant.clock.advance(HOUR)

    def start(self, webhook, roles=ROLES + CHAT_ROLES + MEMBER_ROLES):
        self.indexer.configure(
            self.tenant.app(roles=roles),
            source=[{"name": "teams", "type": "teams", "chats": ["*"]}],
            webhook={"url": "https://127.0.0.1:1/api/webhook"} if webhook else {},
        )
        for _ in range(4):  # discovery, subscriptions, and catching up on the time before them
            step(self.indexer, 1)
        self.indexer.assert_exact(EVERYTHING)
        return self

    def hear(self):
        """Delivers what Graph has to say, and does the work that follows. No timer runs. Returns how long it took."""
        posted = convert([notification(*each, self.tenant.id) for each in self.graph.outbox], list[Notification])
        self.graph.outbox.clear()
        began = self.tenant.clock.now()
        step(self.indexer, timer=lambda services: Inbox(services).accept(posted))
        return self.tenant.clock.now() - began

    def calls(self):
        return [call for call in self.indexer.sim.meter.recent if call.kind in TEAMS_CALLS]

    def notes(self):
        return " ".join(self.indexer.run(subscription_health(self.indexer.services)).notes)


@pytest.fixture
def company(indexer, monkeypatch):
    async def answered(url):
        pass

    monkeypatch.setattr(subscriptions, "shake_hands", answered)
    return Company(indexer)


async def restart_and_tick(services):
    await request(services, ["restart"])
    await tick(services)
    await audit_when_due(services)


@pytest.mark.long
@pytest.mark.parametrize("webhook", [False, True])
def test_over_idle_days_and_restarts_each_resource_is_polled_once_a_day(company, indexer, tenant, webhook):
    company.start(webhook)
    began, asked = tenant.clock.now(), defaultdict(list)
    while tenant.clock.now() < began + 4.5 * DAY:
        step(indexer, 5 * HOUR, restart_and_tick)
        for call in company.calls():
            asked[call.path].append(tenant.clock.now())
        for subscription in company.graph.live[-1:]:
            company.graph.lifecycle(subscription, "reauthorizationRequired")
            company.hear()
            assert subscription.authorized and not company.calls()
    waits = {path: [later - earlier for earlier, later in pairwise([began, *times])] for path, times in asked.items()}
    assert not {path: each for path, each in waits.items() if min(each) < DAY}
    members = [each for path, each in waits.items() if path.lower().endswith("members")]
    assert len(members) == len(company.places) and all(
        len(each) >= 3 and max(each) < DAY + 7 * HOUR for each in members
    )
    # Seven cover the tenant. Each of the two teams has one for its private or shared channel.
    assert sum(each.quota == "teams" for each in company.graph.live) == 9 * webhook
    indexer.assert_exact(EVERYTHING)


@pytest.mark.long
def test_with_a_webhook_every_kind_of_change_arrives_in_seconds(company, indexer, tenant):
    c, teams = company.start(webhook=True), company.teams
    teams.export_lag = HOUR
    changes = [
        lambda: [post.edit("edited") for post in c.posts],
        lambda: [c.posts[0].reply("answer", "ben"), c.posts[2].reply("answer", "ben"), c.chat.post("more", "ben")],
        lambda: [c.posts[0].replies[0].delete(), c.posts[1].block(), c.posts[3].delete()],
        lambda: [c.private.post("more", "ana"), c.shared.post("more", "ana")],
        lambda: [c.private.remove("ben"), c.chat.remove("ben"), c.shared.remove("cleo")],
        lambda: [c.sales.group.add("dev"), c.sales.group.remove("ana")],
        lambda: c.shared.remove(c.sales),
        lambda: [c.lab.channel("Hush", "private", ["cleo"]).post("new", "cleo"), c.lab.general.post("new", "cleo")],
        lambda: [teams.team("Ops", ["ben"]).general.post("new", "ben"), teams.chat(["ana", "dev"]).post("new", "ana")],
        lambda: c.general.post("see", "ben", files=[c.general.folder.file("terms.txt", "indemnity")]),
        lambda: c.chat.post("see", "ana", files=[tenant.onedrive("ana").file("Chat Files/menu.txt", "soup")]),
    ]
    for change in changes:
        tenant.clock.advance(1)
        change()
        assert c.hear() < 15
        indexer.assert_exact(EVERYTHING)
    assert indexer.visible_to("ben", "indemnity") and indexer.visible_to("ben", "edited")
    assert not indexer.run(indexer.services.state.find(Arrival)) and not indexer.failures()


def test_without_a_webhook_the_directory_ends_access_through_a_team_and_the_days_poll_the_rest(company, indexer):
    c = company.start(webhook=False)
    assert len(indexer.visible_to("ben")) == 4 and indexer.visible_to("dev")
    c.sales.group.remove("ben")
    c.lab.group.remove_owner("dev")
    for place in (c.private, c.chat):
        place.remove("ana")
    c.shared.remove("cleo")
    later = [place.post("later", "ben") for place in c.places]
    step(indexer, 6 * MINUTE)
    assert not c.calls()
    assert (indexer.visible_to("ben"), indexer.visible_to("dev")) == ({c.posts[3].url}, set())
    step(indexer, DAY - 6 * MINUTE + 2 * MINUTE)
    indexer.assert_exact(EVERYTHING)
    assert indexer.visible_to("ana", "later") == {later[0].url, later[2].url}


def test_the_directory_prevails_while_teams_still_lists_someone_who_has_left(company, indexer):
    c = company.start(webhook=False)
    c.sales.group.remove("ben")
    c.general.strangers = [{"id": "1", "userId": c.tenant.user("ben").id}]
    indexer.sync()
    assert indexer.visible_to("ben") == {c.posts[3].url}


def test_a_teams_changes_are_read_once_for_all_its_channels(company, indexer, sim):
    channels = [company.sales.channel(f"Channel {number}") for number in range(3)]
    company.start(webhook=False)
    for channel in channels:
        channel.post("news", "ana").reply("answer", "ben")
    assert indexer.sync().indexed == 6
    assert (sim.meter.calls["export"], sim.meter.calls["message"], sim.meter.calls["replies"]) == (2, 0, 0)


@pytest.mark.long
def test_a_channel_catches_up_on_what_its_team_showed_while_it_was_left_out(company, indexer):
    c = company.start(webhook=False)
    chosen = indexer.sections["source"]
    indexer.configure(source=[chosen[0] | {"exclude_channels": ["Deals"]}]).sync()
    c.private.post("meanwhile", "ana")
    for _ in range(2):
        c.tenant.clock.advance(HOUR)
        indexer.sync()
    indexer.configure(source=chosen).sync()
    indexer.assert_exact(EVERYTHING)


@pytest.mark.long
def test_what_a_lost_subscription_missed_is_read_once_it_is_made_again(company, indexer):
    c = company.start(webhook=True)
    c.graph.silent = True
    for place in (*c.places, c.teams.chat(["ana", "dev"])):
        place.post("unheard", "ana")
    c.tenant.clock.advance(MINUTE)
    c.graph.lifecycle(c.graph.to("/teams/getAllMessages")[0], "subscriptionRemoved")
    c.hear()
    step(indexer, 1)
    indexer.assert_exact(EVERYTHING)


def test_a_round_that_was_under_way_as_a_subscription_began_runs_again(company, indexer):
    c, services = company.start(webhook=False), indexer.services
    id, now = f"changes/chat:{c.chat.id}", c.tenant.clock.now()
    indexer.run(update(services.state, Job, id, assign(holder="another", held_until=now + MINUTE)))
    indexer.run(ask_now(services.state, now))
    indexer.run(poll_everything_soon(services))
    assert job(indexer, id).wanted


@pytest.mark.long
def test_an_announced_deletion_that_fails_is_tried_again_and_no_older_copy_undoes_it(company, indexer, sim):
    c = company.start(webhook=True)
    reply = c.posts[0].reply("oops", "ben")
    c.hear()
    sent = reply.modified
    c.tenant.clock.advance(1)
    reply.delete()
    sim.faults.fail("message", 400)
    c.hear()
    sim.faults.clear()
    step(indexer, 16 * MINUTE)
    assert not indexer.visible_to("ana", "oops") and not indexer.failures()
    reply.deleted, reply.modified = None, sent  # as a mailbox that lags behind has it
    indexer.sync()
    assert not indexer.visible_to("ana", "oops")


def test_whoever_lists_a_channels_members_one_by_one_heeds_the_directory_too(company, indexer):
    c, services = company.start(webhook=False), indexer.services
    c.sales.group.remove("ben")
    step(indexer, 6 * MINUTE)
    people = People(indexer.run(read_roster(services)))
    for channel, names in ((c.private, ["ana"]), (c.shared, ["ana", "cleo"]), (c.lab.general, ["cleo", "dev"])):
        readers, expected = [f"channel:{channel.id}"], {f"user:{c.tenant.user(name).id}" for name in names}
        for_fess = indexer.run(services.directory.flatten(readers, lambda one: kind_of(one) == "user"))
        assert set(for_fess) == {account.principal for account in people.accounts(people.holders(readers))} == expected


def test_a_state_whose_channels_each_had_their_own_place_goes_on_from_the_earliest(company, indexer, sim):
    c, state = company.start(webhook=False), indexer.services.state
    indexer.run(state.delete([one for one in indexer.run(state.find(Marker)) if one.id.startswith("changes of")]))
    c.tenant.clock.advance(HOUR)
    c.posts[0].delete()
    c.private.post("meanwhile", "ana")
    c.tenant.clock.advance(HOUR)
    assert (indexer.sync().indexed, sim.meter.calls["messages"]) == (1, 2)  # the chat and the shared channel
    indexer.assert_exact(EVERYTHING)


@pytest.mark.long
def test_a_subscription_counts_as_silent_once_the_days_poll_finds_what_it_did_not_announce(company, indexer):
    c = company.start(webhook=True)
    step(indexer, DAY + HOUR)
    assert "silent" not in c.notes()
    c.graph.silent = True
    c.general.post("unheard", "ana")
    step(indexer, DAY + HOUR)
    assert indexer.visible_to("ana", "unheard") and "1 subscription(s) stayed silent" in c.notes()


def test_status_and_doctor_say_what_is_polled_once_a_day(company, indexer):
    assert "once a day" in company.start(webhook=False).notes()
    assert [check.result for check in indexer.run(check_webhook(indexer.settings))] == ["warning"]
    company.graph.quotas["teams"] = 8
    assert "once a day" in company.start(webhook=True).notes()
    assert all(company.graph.to(place) for place in company.places)
