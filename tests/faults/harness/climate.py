"""What a seed is made of. Each draws a small part of all that can happen, so that it meets that part many times."""

from collections import deque
from pathlib import Path

from m365index.config import parse_settings
from m365index.config.origin import Origin
from m365sim.model.sign_ins import sign_ins_of
from tests.faults.harness import limits
from tests.faults.harness.virtual import wall_time
from tests.machine import changes_files, changes_onenote
from tests.machine.world import ASPECTS, World

FAULTS = {
    "kill": 0.5,
    "freeze": 0.5,
    "slow call": 0.4,
    "failed call": 0.3,
    "lost reply": 0.3,
    "outage": 0.2,
    "dropped message": 0.4,
    "doubled message": 0.4,
    "delayed message": 0.4,
    "graph": 0.5,
    "late write": 0.4,
    "full index": 0.25,
    "refused writes": 0.15,
    "clock skew": 0.25,
    "clock step": 0.15,
    "two configurations": 0.12,
    "restore": 0.15,
    "reindex": 0.1,
    "damaged text": 0.1,
    "another tenant": 0.04,
}
"""Each with the share of seeds that have it."""
MIXES = {
    ("files",): 39,
    ("files", "labels"): 5,
    ("lists",): 22,
    ("files", "lists"): 2,
    ("onenote",): 5,
    ("teams",): 7,
    tuple(ASPECTS): 20,
}
ACCESS = {
    ("full", "certificate"): 16,
    ("selected", "certificate"): 1,
    ("full", "secret"): 1,
    ("read", "certificate"): 2,
}
EVERYWHERE = [
    *(changes_files.change_members, changes_files.change_owners, changes_files.delete_or_restore_group),
    *(changes_files.change_account, changes_files.change_site_group, changes_files.change_admins),
    *(changes_files.lock_or_reopen,),
]
"""Changes that bear on every source."""
CRAWL_HOURS, AUDIT_HOURS = 6, 30
WEBHOOK = "https://127.0.0.1/api/webhook"


def _draw(chance, weights):
    return chance.choices(list(weights), list(weights.values()))[0]


def _without_root(source, tenant):
    """The root site is always empty, and listing it would take a tenth of the steps."""
    return {} if source["type"] == "teams" or "sites" in source else {"exclude_sites": [tenant.root_site.id]}


class StormWorld(World):
    """Its changes keep coming back to the same few things, and to what lies just above them."""

    def __init__(self, seed, aspects, **switches):
        self._hot = deque(maxlen=8)
        super().__init__(seed, aspects, clock=wall_time, **switches)
        self.tenant.listeners.append(self._warm)

    def prepare(self, climate):
        """OneNote's account is signed in without the round trip through a browser."""
        for aspect in self.aspects:
            if aspect is changes_onenote:
                sign_ins_of(self.tenant).allow(climate.app)
                sign_ins_of(self.tenant).accounts[climate.app] = self.tenant.user(aspect.ACCOUNT)
            elif hasattr(aspect, "prepare"):
                aspect.prepare(climate)

    def _warm(self, event):
        self._hot.extend(filter(None, (event.subject, getattr(event.subject, "parent", None))))

    def pick(self, options):
        options = list(options)
        hot = [each for each in options if each in self._hot] if self.chance.random() < 0.5 else ()
        return super().pick(hot or options)


class Climate:
    def __init__(self, seed, chance, faults, every_source):
        self.faults = {name for name, share in FAULTS.items() if chance.random() < share} & set(faults)
        self.aspects = tuple(ASPECTS) if every_source else _draw(chance, MIXES)
        self.access = _draw(chance, ACCESS)
        self.workers = chance.randint(1, 3)
        self.webhooks = chance.random() < (0.5 if "teams" in self.aspects else 0.15)
        self.small = [name for name in limits.SMALL if chance.random() < 0.6] if chance.random() < 0.2 else []
        limits.shrink(self.small)
        self.crawls = chance.choice([0.03, 0.1, 0.4])
        self.pace = chance.choice([1, 1, 2, 3])
        """How far the workers get between one change and the next."""
        self.has_plots = self.aspects[0] in ("files", "lists") and chance.random() < (
            0.75 if len(self.aspects) == 1 else 0.2
        )
        self.stage = None
        """The library or list in which plots are played."""
        switches = {"page_size": chance.choice([2, 3, 4] if self.has_plots else [None, 2, 3, 7])}
        if self.has_plots and chance.random() < 0.6:  # a delta that says little repairs little
            switches |= {"parents_excluded_on_request": True, "revocations_listed": chance.random() < 0.4}
        if self.has_plots and chance.random() < 0.7:
            switches["shuffled_delta"] = True
        self.world = world = StormWorld(seed, self.aspects, **switches)
        self.outsider = world.person()
        """Can read the stage, and none of the private folders that plots add to it."""
        self._shrink(chance)
        kinds = [change for change in world.gathered("CHANGES") if change is not changes_files.let_time_pass]
        share = chance.choice([0.2, 0.4, 1.0])
        self.changes = [change for change in (*kinds, *EVERYWHERE) if chance.random() < share] or kinds
        self.tenant, self.app, self._sections = world.tenant, None, {}
        world.install(self, *self.access)

    def configure(self, app=None, **sections):
        """As `Indexer.configure`, for `World.install`."""
        self.app, self._sections = app or self.app, self._sections | sections

    def __str__(self):
        faults = ", ".join(name for name in FAULTS if name in self.faults)
        faults += "".join(f"; small {name.split('.', 1)[1]}" for name in self.small)
        return f"{' + '.join(self.aspects)}; {' access by '.join(self.access)}; {self.workers} worker(s); {faults}"

    def _shrink(self, chance):
        """Most seeds keep one site, since races need changes that meet."""
        sites = self.world.sites()
        whole = len(self.aspects) == len(ASPECTS)  # Only the team's site has something of every source.
        kept = (
            self.world.tenant.site("Sales") if whole else chance.choice([site for site in sites if not site.personal])
        )
        for site in sites if self.has_plots or chance.random() < 0.9 else ():
            if site is not kept and not (site.owner and self.aspects == ("teams",)):
                site.delete()
        if self.has_plots:
            template = 101 if "files" in self.aspects else 100
            self.stage = next(each for each in kept.lists if each.base_template == template)
            self.stage.grant(self.outsider)
            for each in [*kept.lists, *self.stage.live_items()] if len(self.aspects) == 1 else ():
                if each is not self.stage and each.alive:
                    each.delete()

    def settings(self, tenant=None, app=None, extra_readers=()):
        tenant, app = tenant or self.world.tenant, app or self.app
        extra = {"extra_readers": [f"user:{user.id}" for user in extra_readers]}
        secret = {"client_secret": app.secret} if app.credential == "secret" else {"certificate_path": __file__}
        stated = self._sections.get("access", {})
        values = {
            "auth": {"tenant": tenant.domain, "client_id": app.client_id} | secret,
            "graph": {"url": tenant.url, "login_url": tenant.url},
            "source": [source | extra | _without_root(source, tenant) for source in self._sections["source"]],
            "schedule": {"full_crawl_hours": CRAWL_HOURS, "audit_hours": AUDIT_HOURS},
            "access": {"unreadable_site_policies": "index"} if app.credential == "secret" else stated,
            "webhook": {"url": WEBHOOK} if self.webhooks else {},
        }
        origin = Origin(deployed_at="first" if extra_readers else "second")
        settings = parse_settings(self._sections | values, Path("/nonexistent"))
        if settings.auth.certificate_path:  # It is never opened, and its folder must not show in the digest.
            auth = settings.auth.model_copy(update={"certificate_path": Path("app.pem")})
            settings = settings.model_copy(update={"auth": auth})
        return settings.read_from(origin)
