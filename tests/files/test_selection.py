import pytest

from m365index.model.clock import DAY
from m365index.model.containers import Container
from m365index.model.errors import ConnectorError, FatalError
from m365index.model.items import Item
from m365index.pipeline.schedule.expiry import tend
from m365sim import EVERYONE


@pytest.fixture
def files(tenant, sim):
    hr, team = tenant.site("HR", visitors=[EVERYONE]), tenant.team_site("Sales", ["ana"])
    made = [
        hr.library().file("Policies/leave.txt", "x" * 100),
        hr.library().file("[Archive]/Old.PDF", "old"),
        hr.library("Scans").file("photo.png", b"\x89PNG" * 1000),
        hr.subsite("Sub").library().file("sub.txt"),
        team.library().file("deals.txt"),
        tenant.onedrive("ana").file("own.txt"),
    ]
    return {file.name: file for file in made}


def found(indexer):
    return {hit.title for hit in indexer.search("ana").hits}


HR = {"leave.txt", "Old.PDF", "photo.png", "sub.txt"}
ALL = HR | {"deals.txt", "own.txt"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (lambda t: {"sites": [t.site("HR").url.upper().replace("HTTPS", "https") + "/"]}, HR),
        (lambda t: {"sites": [t.site("HR").id], "subsites": False}, HR - {"sub.txt"}),
        (lambda t: {"sites": [f"{t.url}/:t:/r/sites/hr/Scans/photo.png?web=1"]}, HR),
        (lambda t: {"sites": [f"{t.site('HR').url}/sub/SitePages/Home.aspx"]}, {"sub.txt"}),
        (lambda t: {"exclude_sites": [t.site("HR").url]}, ALL - HR),
        (lambda t: {"exclude_sites": [t.site("HR").subsite("Sub").id, t.url]}, ALL - {"sub.txt"}),
        (lambda t: {"onedrives": False}, ALL - {"own.txt"}),
        (lambda t: {"users": ["*"]}, {"own.txt"}),
        (lambda t: {"groups": ["*"]}, {"deals.txt"}),
        (lambda t: {"groups": [t.group("Sales").id], "users": ["ANA@acme.test"]}, {"deals.txt", "own.txt"}),
        (lambda t: {"drives": [t.library("HR", "Scans").drive_id]}, {"photo.png"}),
        (lambda t: {"libraries": ["scans"]}, {"photo.png"}),
        (lambda t: {"exclude_libraries": ["Shared Documents"]}, {"photo.png", "own.txt"}),
        (lambda t: {"folders": ["/policies/"]}, {"leave.txt"}),
        (lambda t: {"exclude_folders": ["[Archive]", "Pol*"]}, ALL - {"Old.PDF", "leave.txt"}),
        (lambda t: {"include": ["/sites/hr/shared documents/"], "exclude": [r"\.pdf$"]}, {"leave.txt"}),
        (lambda t: {"extensions": [".pdf", "PNG"]}, {"Old.PDF", "photo.png"}),
        (lambda t: {"exclude_extensions": ["txt"]}, {"Old.PDF", "photo.png"}),
        (lambda t: {"mime_types": ["image/*"]}, {"photo.png"}),
        (lambda t: {"exclude_mime_types": ["text/plain"]}, {"Old.PDF", "photo.png"}),
        (lambda t: {"min_bytes": 100, "max_bytes": 100}, {"leave.txt"}),
    ],
)
def test_narrowing_the_source_reaches_the_index_and_widening_costs_no_download(
    tenant, sim, indexer, files, keys, expected
):
    indexer.sync()
    assert found(indexer) == ALL
    assert indexer.select(**keys(tenant)).sync().failed == 0
    assert found(indexer) == expected
    indexer.select().sync()
    assert (found(indexer), sim.meter.downloads) == (ALL, 0)


def test_a_drive_that_is_reached_twice_is_crawled_once(tenant, sim, indexer, files):
    team = tenant.group("Sales")
    sources = [
        {"name": "by site", "type": "files", "sites": [team.site.url]},
        {"name": "by group", "type": "files", "groups": [team.id], "drives": [team.site.library().drive_id]},
    ]
    indexer.configure(source=sources).sync()
    assert (indexer.search("ana").total, sim.meter.downloads) == (1, 1)
    indexer.configure(source=sources[1:]).sync()
    assert found(indexer) == {"deals.txt"}


def test_system_libraries_and_those_hidden_from_search_are_skipped(tenant, indexer):
    site = tenant.site("HR", visitors=["ana"])
    site.library("Converted Forms", system=True).file("form.txt")
    site.library("Style Library").file("style.txt")
    site.library("Quiet").configure(no_crawl=True).file("quiet.txt")
    summary = indexer.sync()
    assert summary.census.skipped_containers == {"system_library": 2, "search_turned_off": 1}
    assert found(indexer) == set()
    assert summary.notes[-1].startswith("Nothing is indexed")


def test_files_without_text_are_found_by_name_and_unreadable_formats_are_not_downloaded(tenant, sim, indexer):
    library = tenant.site("HR", visitors=["ana"]).library()
    video, broken = library.file("townhall.mp4", b"\0" * 99), library.file("minutes.docx", b"PK\3\4 cut short")
    summary = indexer.sync()
    assert (indexer.visible_to("ana", "townhall"), indexer.visible_to("ana", "minutes")) == ({video.url}, {broken.url})
    assert (sim.meter.downloads, summary.failed) == (1, 0)
    assert summary.census.by_name_only == {"unsupported": 1, "corrupt": 1}


def test_sites_selected_reads_the_named_sites_and_reports_one_without_a_grant(tenant, indexer, files):
    hr, sales = tenant.site("HR"), tenant.site("Sales")
    summary = indexer.configure(tenant.app("selected", sites=[hr])).select(sites=[hr.url, sales.url]).sync()
    assert (found(indexer), summary.failed) == (HR, 1)
    assert [(failure.url, failure.reason) for failure in indexer.failures()] == [(sales.url, "refused")]


def test_a_misspelt_site_never_stands_for_its_parent(tenant, indexer, files):
    with pytest.raises(FatalError, match=r"There is no site at .*/sites/hr/subb"):
        indexer.select(sites=[f"{tenant.site('HR').url}/subb"]).sync()


@pytest.mark.long
def test_deselected_text_is_kept_for_the_grace_period_and_then_dropped(tenant, indexer, files):
    def stored():
        items = indexer.run(indexer.services.state.find(Item))
        return len(indexer.run(indexer.services.texts.get_many([item.document_id for item in items])))

    indexer.sync()
    indexer.select(sites=[tenant.site("HR").url], exclude_extensions=["pdf"]).sync()
    assert stored() == 5
    tenant.clock.advance(4 * DAY)
    indexer.sync()
    assert stored() == 2
    assert len(indexer.run(indexer.services.state.find(Container))) == 3


@pytest.mark.long
def test_access_that_cannot_be_verified_expires_and_returns_without_downloads(tenant, sim, indexer, files):
    indexer.sync()
    tenant.clock.advance(8 * DAY)
    with pytest.raises(ConnectorError, match="8 days ago"):
        indexer.search("ana")
    fault = sim.faults.fail(tenant.library("HR").drive_id, 500)
    indexer.sync()
    assert found(indexer) == ALL - {"leave.txt", "Old.PDF"}
    fault.stop()
    indexer.sync()
    indexer.run(tend(indexer.services))
    assert (found(indexer), sim.meter.downloads) == (ALL, 0)


def test_extra_readers_and_named_roles(tenant, indexer):
    file = tenant.library("HR").file("plan.txt")
    auditors = tenant.group("Auditors", ["ben"])
    tenant.user("ana")
    indexer.configure(roles={"audit": [f"group:{auditors.id}"]}).select(extra_readers=["role:audit"]).sync()
    assert (indexer.visible_to("ana"), indexer.visible_to("ben")) == (set(), {file.url})
