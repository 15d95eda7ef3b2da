"""Containers, which hold items, and areas, which hold containers."""

import os
from typing import Any

import msgspec

from m365index.model.readings import Reader
from m365index.model.records import Record

VOID_KEPT = 100
WITHHELD = "selection refuted"
"""Among a container's `facts`: the refuted assumption that its readers rest on."""


class Area(Record, kw_only=True):
    """The unit of discovery, such as a site collection or a team. Only its complete listing removes containers."""

    table = "area"

    kind: str
    title: str = ""
    url: str = ""
    facts: dict[str, Any] = {}
    picks: dict[str, list[str]] = {}
    """For each source name, what that source chose here, in its own terms."""
    added_at: float = 0.0
    """When a pick was last added by itself. A discovery that began before then takes none away."""
    listed_at: float = 0.0
    listed_for: str = ""
    """Digest of the picks and settings that the last complete listing served."""
    asks: int = 0
    """Counts the requests for a listing, so that one under way does not pass for the answer to a later request."""
    log_cursor: str = ""
    """Our place in SharePoint's change log; empty where we may not read it."""
    gap: str = ""
    """Why the site's groups or admins cannot be read, and the grant that ends it."""
    unmapped: list[str] = []
    """Members of the site's groups that are no principal of ours."""
    admitted: list[str] = []
    """Under restricted site access, the groups that may enter."""
    policies_read_at: float = 0.0
    state: str = ""
    """Why it cannot be read, such as `locked`; empty when it can."""

    def ask_for_listing(self) -> None:
        self.listed_for, self.asks = "", self.asks + 1


class Crawl(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A full crawl under way."""

    began_at: float
    began: int = 0
    """The container's tick at that time."""
    token: str = msgspec.field(default_factory=lambda: os.urandom(8).hex())
    """Tells this crawl from one that replaced it."""
    cursor: str | None = None
    pages: int = 0
    listed: bool = False
    """The listing is complete; what remains is to remove what it did not show."""
    swept_to: str = ""
    fresh: bool = False
    """The container was empty at the start, so there is nothing to remove."""


def _are_stricter(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Everybody sees drafts under the rule 0, and an unknown rule counts as the strictest."""
    before, after = old.get("drafts"), new.get("drafts", 0)
    moderated = old.get("moderated") is False and new.get("moderated") is not False
    return bool(
        (after != 0 and (moderated or before not in (None, after) or "versions" in old.keys() - new.keys()))
        or (new.get("own_items") and old.get("own_items") is False)
        or (old.get("organization_links") and not new.get("organization_links"))
    )


class Container(Record, kw_only=True):
    """A drive, list, channel, chat or notebook. Its id is `<kind>:<the service's id>`."""

    table = "container"
    indexes = (("area",),)

    # From discovery.
    kind: str
    area: str = ""
    title: str = ""
    url: str = ""
    site: str = ""
    """The title of its site or team."""
    facts: dict[str, Any] = {}
    """What its connector and sources need. A change renders every item again, unless the key starts `selection `."""
    terms: dict[str, Any] = {}
    """What decides how items are listed, such as the access level. A change starts a full crawl."""
    sources: list[str] = []
    watched: bool = False
    """Every permission change reaches us as a signal. Otherwise only a full crawl shows them."""
    gap: bool = False
    """The site's groups cannot be read."""
    admitted: list[str] = []
    """As its area's: where there are any, a reader must also be in one of these groups."""
    hidden: str = ""
    """Why none of it may be found: `deselected`, `refused`, `expired` and so on."""
    hidden_at: float = 0.0
    blocked: str = ""
    """As `hidden`, but found out, and ended, by reading the container itself."""
    expired: bool = False
    """Its permissions went unverified for too long."""
    doubts: int = 0
    """Raising it has every item judged again. Each hiding does, since items may have been judged during any of them."""
    purges: dict[str, str | None] = {}
    """By the id of each purge that concerns it: `Purge.path_in`, or `None` where it names an item by id alone."""
    distrusted: list[str] = []
    """The scopes in which the audit found a leak. They are withheld until it finds that mended."""
    edition: int = 0
    """Raising it writes every document again from stored text."""
    policy: str = ""
    """Digest of all, besides its items, that its documents were last rendered from."""
    extra_readers: list[str] = []
    """Those that its sources added under that policy, where an earlier release has noted no `allowances`."""
    limits: list[str] = []
    allowances: dict[str, str] = {}
    """That policy's `Selection`."""
    stricter: bool = False
    """Its `terms` take something from readers, and only the crawl that this began can say what."""

    # From syncing.
    root: str = ""
    cursor: str | None = None
    tick: int = 0
    """Orders the readings of this container. See `Reading`."""
    last: dict[Reader, int] = {}
    """The last tick that a round, and that a crawl, took as its ticket for saving a page."""
    open: list[int] = []
    """Tickets whose pages are being saved."""
    void: list[int] = []
    """The latest tickets that were never handed back. Their holders may wake and save an outdated page."""
    round_began: int | None = None
    """The tick at which a round of several pages began, while it lasts."""
    settled: int = 0
    """Our records hold every change that was made before this tick."""
    awaited: int = 0
    """The last tick that some item waits to see settled."""
    blind: bool = True
    """Changes were missed, or nothing was listed yet. No round settles until a full crawl ends."""
    altered: bool = False
    """The change log shows new settings, which may hide drafts. No round settles until discovery has read them."""
    log_owed: int = 0
    """The tick at which a folder was opened up. No round settles until the change log has been read after that: it
    alone may show that something in the folder had gone private."""
    hints: dict[str, bool] = {}
    """From the change log: list item id to whether it has its own permissions. The empty id is the root."""
    removals: list[str] = []
    """Those among `hints` that someone was taken off."""
    hinted: int = 0
    """Counts additions to `hints`, so that a round clears only those it saw."""
    crawl: Crawl | None = None
    resynced: bool = False
    """The cursor was replaced, and no round has ended since."""
    recrawl: bool = False
    """A crawl has to begin, after the one under way if there is one."""
    verified_at: float = 0.0
    """When the last complete crawl began: every permission was read since."""
    verified: int = 0
    """The tick at that time."""
    synced_at: float = 0.0
    changed_at: float = 0.0
    upgrades_from: float = 0.0
    """Text from an older reader is not fetched again before this time."""

    def set_terms(self, terms: dict[str, Any], watched: bool) -> None:
        if (terms, watched) != (self.terms, self.watched):
            self.stricter |= bool(self.settled) and _are_stricter(self.terms, terms)
            self.terms, self.watched = terms, watched
            self.lose_cursor()

    def take_ticket(self, reader: Reader) -> int:
        ticket = self.interrupt(reader)
        self.open = [*self.open, ticket]
        return ticket

    def interrupt(self, reader: Reader) -> int:
        """What that reader has fetched so far can get no ticket, and the ticket that it holds is void."""
        if (held := self.last.get(reader)) in self.open:
            self.open, self.void = [one for one in self.open if one != held], [*self.void, held][-VOID_KEPT:]
        self.tick += 1
        self.last = self.last | {reader: self.tick}
        return self.tick

    def await_round(self) -> None:
        self.tick = self.awaited = self.tick + 1

    @property
    def is_awaited(self) -> bool:
        return self.awaited > self.settled and not self.blind and not self.altered

    def end_round(self, settled: int, hinted: int, now: float) -> None:
        """`hinted` is the count of the hints that the round has followed."""
        self.round_began, self.synced_at, self.resynced = None, now, False
        if self.hinted == hinted:
            self.hints, self.removals = {}, []
        if not (self.blind or self.altered or self.log_owed):
            self.settled, self.blocked = max(self.settled, settled), ""

    def end_crawl(self) -> None:
        assert self.crawl
        self.verified, self.stricter = self.crawl.began, False
        self.verified_at, self.crawl, self.blind, self.expired = self.crawl.began_at, None, False, False

    def is_crawled_after(self, tick: int) -> bool:
        """Whether a crawl that began after that tick has ended, is under way or has been asked for."""
        return self.recrawl or tick <= (self.crawl.began if self.crawl else self.verified)

    def abandon_crawl(self) -> None:
        self.interrupt(Reader.CRAWL)
        self.crawl, self.recrawl = None, True

    def lose_cursor(self) -> None:
        """What happened since the last round can now be learnt only by listing everything."""
        self.interrupt(Reader.ROUND)
        self.interrupt(Reader.CRAWL)
        self.cursor, self.crawl, self.round_began, self.blind = None, None, None, True

    def resync(self) -> None:
        self.lose_cursor()
        self.resynced = True

    def block(self, reason: str) -> None:
        """Hides it until a round has caught up. Where changes go unannounced, that takes a crawl."""
        self.interrupt(Reader.ROUND)
        self.blocked, self.doubts, self.round_began = reason, self.doubts + (not self.blocked), None
        if not self.watched or reason == "missing":  # What is missing may be only the page that our link names.
            self.lose_cursor()

    def hide(self, reason: str, now: float) -> None:
        """Until discovery shows it again, by an empty reason."""
        if reason and not self.hidden:
            self.hidden_at, self.doubts = now, self.doubts + 1
            if self.settled:
                self.block("catching_up")  # outlasts `hidden`: what we hold will be stale by then
        self.hidden = reason

    def set_expired(self, expired: bool) -> None:
        self.expired, self.doubts = expired, self.doubts + expired

    def doubt(self) -> None:
        self.doubts += 1

    def republish(self) -> None:
        self.edition += 1

    @property
    def purged(self) -> bool:
        return "" in self.purges.values()

    def purge_at(self, path: str) -> str:
        """The id of a purge that covers the path."""
        path = f"{path.casefold()}/"
        return next((id for id, top in self.purges.items() if top is not None and path.startswith(f"{top}/")), "")

    @property
    def concealed(self) -> str:
        """Why none of it may be found; empty when it may."""
        return "purged" if self.purged else self.hidden or self.blocked or ("expired" if self.expired else "")

    @property
    def key(self) -> str:
        """The service's own id."""
        return self.id.partition(":")[2]
