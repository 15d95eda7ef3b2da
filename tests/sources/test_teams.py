from datetime import date

import pytest

from m365index.model.errors import FatalError
from m365index.sources.teams.source import TeamsSource
from m365sim.model.subscriptions import subscriptions_of
from m365sim.model.teams import CHAT_ROLES, ROLES, teams_of
from m365sim.server.rates import Rates
from tests.continuous.serving import eventually, serving

TEAMS = {"name": "teams", "type": "teams"}
EVERYTHING = ("teams", "chats", "attachments")


@pytest.fixture
def teams(tenant):
    return teams_of(tenant)


@pytest.fixture
def general(teams):
    return teams.team("Sales", ["ana", "ben"]).general


@pytest.fixture
def select(tenant, indexer):
    app = tenant.app(roles=ROLES + CHAT_ROLES)
    return lambda **keys: indexer.configure(app, source=[TEAMS | keys])


@pytest.fixture(autouse=True)
def installed(select):
    select()


def test_row_7_readers_are_all_the_channels_members_by_id(tenant, teams, general, indexer):
    lab = teams.team("Lab", ["cleo", tenant.guest("finn")], visibility="public")
    standard = lab.general.post("standard", "cleo")
    private = lab.channel("Secret", "private", ["cleo"]).post("private", "cleo")
    joint = lab.channel("Joint", "shared", ["cleo", general.team])
    joint.strangers = [{"id": "1", "displayName": "No id"}, {"id": "2", "userId": tenant.new_guid(), "tenantId": "x"}]
    shared = joint.post("shared", "ana")
    tenant.user("dev")
    assert not indexer.sync().failed
    assert indexer.visible_to("cleo") == {standard.url, private.url, shared.url}
    assert indexer.visible_to("finn") == {standard.url}
    assert indexer.visible_to("ana") == {shared.url}
    assert indexer.visible_to("dev") == set()


def test_leaving_a_team_rewrites_no_document_and_fetches_no_body(tenant, teams, general, select, indexer):
    post = general.post("hello", "ana")
    post.reply("hi", "ben")
    teams.chat(["ana", "cleo"]).post("psst", "ana")
    select(chats=["*"]).sync()
    assert len(indexer.visible_to("ben")) == 2
    general.team.group.remove("ben")
    served = teams.bodies_served
    summary = indexer.sync()
    assert indexer.visible_to("ben") == set()
    assert (summary.indexed, summary.readers_changed, teams.bodies_served - served) == (0, 0, 0)


def test_row_27_an_empty_channel_syncs_and_plain_listing_stands_in_for_failed_changes(sim, general, indexer):
    assert not indexer.sync().failed
    first = general.post("first", "ana")
    indexer.sync()
    sim.faults.fail("export", 400)
    first.delete()
    second = general.post("second", "ana")
    assert not indexer.sync().failed
    assert indexer.visible_to("ana") == {second.url}


@pytest.mark.parametrize("keeps_body", [False, True])
def test_row_28_edits_and_deletions_in_old_threads_arrive(tenant, teams, general, indexer, keeps_body):
    teams.deleted_keep_body = keeps_body
    post = general.post("<p>opening</p>", "ana", subject="Pricing")
    edited, deleted = post.reply("draft", "ben"), post.reply("oops", "ben")
    general.announce("membersAdded")
    tenant.clock.advance(400 * 86_400)
    assert indexer.sync().skipped == {"system_event": 1}
    edited.edit("final")
    deleted.delete()
    post.edit(subject="Discounts")
    indexer.sync()
    assert indexer.visible_to("ana", "draft") | indexer.visible_to("ana", "oops") == set()
    assert indexer.visible_to("ana", "final") == {edited.url}
    assert indexer.visible_to("ana", "Discounts") == {post.url, edited.url}
    post.delete()
    indexer.sync()
    assert indexer.visible_to("ana") == {edited.url}
    assert indexer.visible_to("ana", "Discounts") == set()


def test_row_28_one_failing_team_channel_thread_or_message_stops_nothing_else(sim, teams, general, indexer):
    teams.inline_replies = 1
    broken_team, broken_channel = teams.team("Lab", ["ana"]), general.team.channel("Broken")
    thread, fine, malformed = (general.post(text, "ana") for text in ("thread", "fine", "odd"))
    replies = [thread.reply(text, "ben") for text in ("one", "two")]
    malformed.overrides = {"createdDateTime": "2021-03-1706:47:05.123Z"}
    for path in (f"{broken_team.id}/channels$", f"{broken_channel.id}/messages", f"{thread.id}/replies"):
        sim.faults.fail(path, 500, code="InternalServerError")
    assert indexer.sync().failed == 4
    assert indexer.visible_to("ana", "fine") | indexer.visible_to("ana", "thread") == {fine.url, thread.url}
    assert sum("InternalServerError" in failure.detail for failure in indexer.failures()) == 3
    sim.faults.clear()
    malformed.overrides = {}
    assert not indexer.sync().failed
    assert indexer.visible_to("ana") == {each.url for each in (thread, fine, malformed, *replies)}
    sim.faults.fail(f"{thread.id}/replies", 500)
    assert indexer.sync(full=True).failed == 1
    indexer.assert_exact(EVERYTHING)


def test_a_member_leaves_even_while_the_channels_messages_fail(sim, general, indexer):
    post = general.post("hello", "ana")
    indexer.sync()
    sim.faults.fail("[mM]essages$", 500)
    general.team.group.remove("ben")
    assert indexer.sync().failed == 1
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({post.url}, set())


@pytest.mark.parametrize("linked", [True, False])
def test_a_thread_longer_than_the_inline_replies_is_whole(teams, general, indexer, linked):
    teams.links_further_replies = linked
    post = general.post("long", "ana")
    for number in range(205):
        post.reply(f"reply {number}", "ben")
    assert indexer.sync().indexed == 206


def test_a_reply_during_a_crawl_does_not_hide_its_thread(tenant, sim, general, indexer):
    tenant.switches.page_size = 2
    oldest = general.post("oldest", "ana")
    oldest.reply("old reply", "ben")
    tenant.clock.advance(1)
    for number in range(4):
        general.post(f"later {number}", "ana")
    tenant.clock.advance(3600)
    sim.faults.before("messages", lambda: oldest.reply("bump", "ben"), skip=1)
    assert indexer.sync().indexed == 7


def test_a_change_that_shows_up_late_is_not_lost(tenant, teams, general, indexer):
    late, prompt = general.post("late", "ana"), general.post("prompt", "ana")
    indexer.sync()
    tenant.clock.advance(10)
    prompt.edit("promptly")
    indexer.sync()
    late.edit("belated")
    late.modified = prompt.modified - 5000
    tenant.clock.advance(600)
    indexer.sync()
    assert indexer.visible_to("ana", "belated") == {late.url}


def test_a_full_crawl_removes_what_retention_took(general, indexer):
    gone, kept = general.post("gone", "ana"), general.post("kept", "ana")
    indexer.sync()
    gone.expire()
    indexer.sync(full=True)
    assert indexer.visible_to("ana") == {kept.url}


def test_chats_are_off_by_default_and_members_find_only_their_history(tenant, teams, select, indexer):
    chat, other = teams.chat(["ana", "ben"], "Plans"), teams.chat(["ana", "dev"])
    early, _ = chat.post("early", "ana"), other.post("elsewhere", "ana")
    tenant.clock.advance(1)
    late = chat.add("cleo", history=False).post("late", "ana")
    chat.strangers = [{"id": "1", "userId": tenant.user("dev").id, "visibleHistoryStartDateTime": None}]
    assert indexer.sync().indexed == 0
    select(chats=[chat.id]).sync()
    assert indexer.visible_to("ana") == {early.url, late.url}
    assert indexer.visible_to("cleo") == {late.url}
    assert indexer.visible_to("dev") == set()
    chat.remove("ben")
    early.delete()
    indexer.sync()
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == ({late.url}, set())


def test_cards_are_text_and_blocked_messages_are_not_found(general, indexer):
    card = {
        "body": [
            {"type": "TextBlock", "text": "Deployment a<b finished"},
            {"type": "FactSet", "facts": [{"title": "Region", "value": "Lisbon"}]},
        ],
        "actions": [{"type": "Action.Submit", "title": "Approve", "data": {"text": "hiddentoken"}}],
    }
    post = general.post("", "ana", cards=[card])
    general.post("card number", "ana").block()
    assert indexer.sync().skipped == {"blocked_by_policy": 1}
    assert indexer.visible_to("ana") == indexer.visible_to("ana", "finished Lisbon Approve") == {post.url}
    assert indexer.visible_to("ana", "hiddentoken") == set()


@pytest.mark.parametrize("access", ["full", "read"])
def test_an_attached_file_is_a_document_under_its_own_permissions(tenant, general, indexer, access):
    indexer.configure(tenant.app(access, roles=ROLES), source=[TEAMS | {"extra_readers": ["tenant"]}])
    library = tenant.site("Legal").subsite("Cases").library()
    file = library.file("2027/terms #1.txt", "indemnity", readers=["ana", "cleo"])
    library.file("2027/unattached.txt", "indemnity", readers=["ana"])
    post = general.post("see this", "ana", files=[file])
    assert not indexer.sync().failed
    assert [indexer.visible_to(who, "indemnity") for who in ("ana", "ben", "cleo")] == [{file.url}, set(), {file.url}]
    file.rename("signed.txt").revoke("cleo")
    indexer.sync()
    assert [indexer.visible_to(who, "indemnity") for who in ("ana", "cleo")] == [{file.url}, set()]
    post.delete()
    indexer.sync()
    assert indexer.visible_to("ana") == set()


def test_a_file_that_both_sources_select_is_one_document(general, indexer):
    file, other = general.folder.file("a.txt", "once"), general.folder.file("b.txt", "twice")
    general.post("see", "ana", files=[file])
    indexer.configure(source=[{"name": "files", "type": "files"}, TEAMS])
    assert indexer.sync().downloaded == 2
    assert indexer.search("ana", "once").total == 1
    general.post("and", "ana", files=[other])
    assert indexer.sync().indexed == 1


def test_missing_grants_are_named(tenant, general, indexer):
    post = general.post("see", "ana", files=[general.folder.file("a.txt")])
    indexer.configure(tenant.app("none", roles=ROLES), source=[TEAMS | {"chats": ["*"]}])
    assert indexer.sync().failed == 2
    details = " ".join(failure.detail for failure in indexer.failures())
    assert "Sites.Read.All" in details
    assert "Chat.Read.All" in details
    assert indexer.visible_to("ana") == {post.url}


@pytest.mark.long
def test_filters(tenant, teams, general, select, indexer):
    old = general.post("old", "ana")
    old.created = 1_700_000_000_000  # 2023-11-14
    new, event = general.post("new", "ana"), general.announce("channelRenamed", channelDisplayName="Deals")
    reply, side = new.reply("reply", "ana"), general.team.channel("Side").post("side", "ana")
    lab = teams.team("Lab", ["ana"], visibility="public")
    public = lab.general.post("public", "ana")
    for keys, expected in [
        ({"visibility": ["Public"]}, [public]),
        ({"exclude_teams": [lab.id.upper()], "replies": False}, [old, new, side]),
        ({"teams": [general.team.id], "channels": [general.id], "system_events": True}, [old, new, reply, event]),
        ({"end_date": date(2023, 11, 14)}, [old]),
        ({"start_date": "2023-11-15", "exclude_channels": ["side"], "exclude": ["^Lab/"]}, [new, reply]),
    ]:
        select(**keys).sync()
        assert indexer.visible_to("ana") == {message.url for message in expected}, keys


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"start_date": "2026-01-01T09:00:00"}, "start_date: .*timezone"),
        ({"start_date": "2026-02-01", "end_date": "2026-01-01"}, "later than end_date"),
        ({"exclude_teams": ["Sales"]}, "object id"),
        ({"title_utc_offset": "Tokyo"}, "title_utc_offset"),
    ],
)
def test_bad_settings_stop_the_start(select, keys, cause):
    with pytest.raises(FatalError, match=cause):
        _ = select(**keys).settings


def test_a_mapping_has_fesss_fields(general, select, indexer, monkeypatch):
    post = general.post("question", "ana", subject="Pricing")
    reply = post.reply("<p>An <b>answer</b></p>", "ben")
    reply.created = 1_700_000_000_000
    seen, describe = {}, TeamsSource.describe

    def note(self, placed, extracted):
        seen[placed.entry.id] = self.variables(placed, extracted)
        return describe(self, placed, extracted)

    monkeypatch.setattr(TeamsSource, "describe", note)
    select(title_utc_offset="+09:00").sync()
    message = (names := seen[reply.id])["message"]
    assert (message["title"], message["content"]) == ("Ben 2023/11/15T07:13:20", "An answer")
    assert (message["from"]["user"]["displayName"], message["reply_to_id"]) == ("Ben", post.id)
    assert (names["team"]["displayName"], names["channel"]["displayName"]) == ("Sales", "General")
    assert (names["parent"]["subject"], message["web_url"]) == ("Pricing", reply.url)
    assert indexer.search("ana", "answer").hits[0].title == "Pricing (Ben 2023/11/15T07:13:20)"


def test_calls_keep_to_one_a_second_for_a_channel(tenant, sim, general, indexer):
    tenant.part(Rates).enforced = True
    for number in range(400):
        general.post(f"message {number}", "ana")
    sim.faults.fail("messages", 429, count=1, retry_after=1)
    assert indexer.sync().indexed == 400
    assert sim.meter.calls["messages"] >= 9
    assert sim.meter.throttled <= 2  # a call may arrive later than it was sent


def test_finding_teams_takes_nothing_from_the_limit_on_messages(sim, general, indexer):
    general.post("message", "ana")
    indexer.sync()
    assert indexer.services.tally["teams_units"] == sim.meter.calls["messages"] > 0


@pytest.mark.long
def test_subscriptions_deliver_new_messages(tenant, teams, general, select, indexer):
    chat = teams.chat(["ana", "ben"])
    select(chats=[chat.id]).sync()
    with serving(indexer):
        eventually(lambda: bool(subscriptions_of(tenant).to(general) and subscriptions_of(tenant).to(chat)))
        urls = {general.post("news", "ana").url, chat.post("news", "ana").url}
        eventually(lambda: indexer.visible_to("ben", "news") == urls)
    delivered = [entry["resource"] for status, entries in subscriptions_of(tenant).deliveries for entry in entries]
    assert {resource.partition("(")[0] for resource in delivered} == {"teams", "chats"}


@pytest.mark.parametrize("named", [False, True])
def test_a_chat_without_a_topic_is_shown_by_its_two_people(teams, select, indexer, named):
    chats = [teams.chat(["ben", "ana"]), teams.chat(["ana", "ben", "cleo"]), teams.chat(["ana", "ben"], "Trip")]
    for chat in chats:
        chat.post("ana", "hello")
    select(chats=[chat.id for chat in chats] if named else ["*"]).sync()
    assert {hit.path for hit in indexer.search("ana", "hello").hits} == {"Ana and Ben", "Group chat", "Trip"}
