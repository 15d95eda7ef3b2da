"""A file is one document with both its content and its library's columns."""

import pytest

from m365index.model.containers import Container
from m365index.operations.unmatched import unmatched_in_state
from m365index.sources.columns import without_lookups
from m365index.sources.drives import rows
from m365sim import Drafts
from m365sim.model.columns import Hyperlink
from m365sim.model.custom_lists import custom_list
from m365sim.model.lists import Moderation

APPS = [("full", "certificate"), ("read", "secret")]


@pytest.fixture
def library(tenant):
    return tenant.library("Legal", readers=["ana"], editors=["ben"])


def text_of(indexer, user="ana"):
    (hit,) = indexer.search(user).hits
    return " ".join(hit.snippet.split())


@pytest.mark.parametrize("app", APPS)
def test_a_document_has_its_columns_and_its_content(tenant, library, indexer, app):
    library.column("Kind", "choice", "Contract type").column("Area", "term", multiple=True).column("Owner", "person")
    library.column("Portal", "link").column("Signed", "boolean").column("Token", hidden=True)
    library.file("a.txt", "turbine").set_fields(
        Title="Supply",
        Kind="Lease",
        Area=["Law", "Tax"],
        Owner=tenant.user("ben"),
        Portal=Hyperlink("https://a.test", "Map"),
        Signed=True,
        Token="t0ken",
    )
    indexer.configure(tenant.app(*app)).sync()
    shown = f"Contract type: Lease Area: Law; Tax Owner: {tenant.user('ben').display_name} Portal: Map https://a.test"
    assert text_of(indexer) == f"Supply {shown} Signed turbine"
    assert indexer.visible_to("ana", "lease turbine")


@pytest.mark.long
@pytest.mark.parametrize("app", APPS)
def test_changes_of_columns_download_nothing(tenant, sim, library, indexer, app):
    file = library.file("a.txt", "turbine")
    indexer.configure(tenant.app(*app)).sync()
    for change, text in (
        (lambda: file.set_fields(Client="Acme"), "Client: Acme turbine"),
        (lambda: file.set_fields(Client="Brio"), "Client: Brio turbine"),
        (lambda: library.column("Client", title="Customer"), "Customer: Brio turbine"),
        (lambda: file.rename("b.txt"), "Customer: Brio turbine"),
        (lambda: file.set_fields(Client=None), "turbine"),
        (lambda: file.set_fields(Client="Cole"), "Customer: Cole turbine"),
        (lambda: library.drop_column("Client"), "turbine"),
    ):
        change()
        indexer.sync()
        assert (text_of(indexer), sim.meter.downloads) == (text, 0)


def test_state_from_before_columns_were_read_gains_them_without_a_download(sim, library, indexer, monkeypatch):
    async def nothing(*_):
        pass

    file = library.file("a.txt", "turbine").set_fields(Client="Acme")
    with monkeypatch.context() as earlier:
        earlier.setattr("m365index.sources.files.add_columns", nothing)
        earlier.setattr("m365index.sources.files.FilesSource.settings_digest", "earlier")
        indexer.sync()
    assert indexer.visible_to("ana", "acme") == set()
    indexer.restart()
    indexer.sync()
    assert (indexer.visible_to("ana", "acme turbine"), sim.meter.downloads) == ({file.url}, 0)


def test_columns_serve_mappings_and_filters(library, indexer):
    library.column("Value", "currency", "Contract value").column("Area", "term", multiple=True)
    small = library.file("a.txt").set_fields(Client="Acme", Value=900.0, Area=["Law", "Tax"], ContentType="Lease")
    large = library.file("b.txt").set_fields(Client="Brio", Value=12000.0, Area=["Tax"])
    bare = library.file("c.txt")
    mapping = {"title": "file.fields.Client", "areas": "file.columns.Area"}
    indexer.select(mapping=mapping, filters=["Contract value", "Area", "Content type", "areas"]).sync()
    assert {hit.title for hit in indexer.search("ana").hits} == {"Acme", "Brio", bare.name}
    for query, files in (
        ("area:law", [small]),
        ("area:tax", [small, large]),
        ("contractvalue:>1000", [large]),
        ("contenttype:lease", [small]),
        ('areas:"Law; Tax"', [small]),
    ):
        assert indexer.visible_to("ana", query) == {file.url for file in files}, query


def test_days_percentages_and_formulas_filter_as_the_library_shows_them(library, indexer):
    file = library.column("Rank", "calculated").file("a.txt").set_fields(Rank="Overdue")
    indexer.select(filters=["Rank", "Ends", "Done"]).sync()
    assert indexer.visible_to("ana", "rank:overdue") == {file.url}
    library.column("Ends", "day").column("Done", "percent")
    file.set_fields(Ends="2024-12-31T23:00:00Z", Done=0.6)
    indexer.sync()
    assert indexer.visible_to("ana", "ends:2025 done:>50") == {file.url}


def test_a_filter_that_no_column_fills_is_reported(library, indexer):
    library.column("Kind", title="Contract type").column("Deal", "lookup").file("a.txt")
    indexer.select(filters=["contract_type", "Kind", "Deal", "Clinet", "shelf"], mapping={"Shelf": "file.name"}).sync()
    containers = indexer.run(indexer.services.state.find(Container))
    warnings = indexer.run(unmatched_in_state(indexer.services.state, indexer.settings.source[0], containers))
    assert [warning.split('"')[1] for warning in warnings] == ["Deal", "Clinet"]


def test_a_column_that_every_library_has_serves_as_a_filter(library, indexer):
    file = library.file("a.png", b"x").set_fields(MediaServiceImageTags=["Bridge", "River"])
    indexer.select(filters=["Image Tags"]).sync()
    containers = indexer.run(indexer.services.state.find(Container))
    assert not indexer.run(unmatched_in_state(indexer.services.state, indexer.settings.source[0], containers))
    assert indexer.visible_to("ana", "imagetags:river") == {file.url}


@pytest.mark.parametrize("multiple", [False, True])
def test_a_lookups_value_is_nowhere_unless_the_operator_vouches_for_it(library, indexer, multiple):
    target = custom_list(library.site, "Targets", readers=["ben"]).add("zeppelin")
    library.column("Deal", "lookup", multiple=multiple).column("Client")
    file = library.file("a.txt").set_fields(Deal=[target] if multiple else target)
    keys = {"mapping": {"content": "file.fields ~ file.columns"}, "filters": ["Deal"]}
    for source in ({}, keys):
        indexer.select(**source).sync()
        assert "zeppelin" not in repr(indexer.search("ana"))
    assert not indexer.visible_to("ana", "deal:zeppelin")
    assert not indexer.select(lookup_values=True).sync().downloaded
    assert indexer.visible_to("ana", "zeppelin") == {file.url}


def test_a_lookups_stored_value_stays_out_when_its_column_is_gone():
    plain = {"DealLookupId": "4", "Owner": "Ben", "OwnerLookupId": "7", "Tags": ["a"]}
    fields = plain | {"Deal": "zeppelin", "Deals": [{"LookupId": 4, "LookupValue": "zeppelin"}]}
    assert without_lookups([{"name": "Owner"}], fields) == plain


@pytest.mark.parametrize("app", APPS)
def test_a_drafts_columns_reach_no_plain_reader(tenant, library, indexer, app):
    library.configure(moderation=True, draft_visibility=Drafts.EDITORS)
    files = [library.file(f"{number}.txt").set_fields(Client="Acme") for number in range(4)]
    files[0].draft(status=Moderation.PENDING).set_fields(Client="zeppelin")
    indexer.configure(tenant.app(*app)).sync()
    files[1].draft(status=Moderation.PENDING).set_fields(Client="zeppelin")
    indexer.sync()
    assert indexer.visible_to("ana", "zeppelin") == set()
    assert indexer.visible_to("ana", "acme") >= {file.url for file in files[2:]}


def test_more_term_columns_than_one_query_takes(library, indexer):
    for number in range(30):
        library.column(f"T{number}", "term")
    files = [library.file(f"{n}.txt").set_fields(T0="alpha", T15="bravo", T29="delta") for n in range(4)]
    indexer.sync()
    files[0].set_fields(T29="echo")
    indexer.sync()
    assert indexer.visible_to("ana", "alpha bravo delta") == {file.url for file in files[1:]}
    assert indexer.visible_to("ana", "alpha bravo echo") == {files[0].url}


def test_a_column_that_graph_turns_down_hides_no_file(sim, library, indexer):
    library.configure(minor_versions=True, draft_visibility=Drafts.EDITORS)
    urls = {library.file(f"{number}.txt").set_fields(Client="Acme").url for number in range(4)}
    sim.faults.fail("list_items", 400)
    sim.faults.fail("list_item", 400, count=len(urls))
    indexer.sync()
    assert (indexer.visible_to("ana"), indexer.visible_to("ana", "acme")) == (urls, set())


@pytest.mark.parametrize("app", APPS)
def test_every_library_has_titles_and_descriptions(tenant, library, indexer, app):
    files = [library.file(f"{number}.txt", "turbine") for number in range(4)]
    files[0].set_fields(Title="Supply", _ExtendedDescription="<p>Signed&#58; May</p>")
    indexer.configure(tenant.app(*app)).sync()
    assert indexer.visible_to("ana", "supply signed turbine") == {files[0].url}

    files[0].set_fields(Title=None, _ExtendedDescription=None)
    files[1].set_fields(Title="Supply")
    files[2].edit("pump").set_fields(Title="Supply")
    files.append(library.file("new.txt").set_fields(Title="Supply"))
    titled = {files[number].url for number in (1, 2, 4)}
    indexer.sync()
    assert (indexer.visible_to("ana", "supply"), indexer.visible_to("ana", "signed")) == (titled, set())
    files[1].edit("valve")
    indexer.sync()
    assert indexer.visible_to("ana", "supply") == titled


def test_without_added_columns_a_crawl_costs_one_call_more_and_new_content_none(sim, library, indexer):
    files = [library.file(f"{number}.txt") for number in range(5)]
    for change, calls in (
        (lambda: None, 1),
        (lambda: files[0].edit("more"), 0),
        (lambda: files[0].edit("again"), 0),
        (lambda: library.file("new.txt"), 0),
        (lambda: files[1].grant("cleo"), 0),
    ):
        change()
        indexer.sync()
        assert [sim.meter.calls[kind] for kind in ("columns", "list_items", "list_item")] == [0, calls, 0]


@pytest.mark.long
def test_twenty_columns_stay_within_1_10_ru_a_file_and_many_changes_share_calls(tenant, sim, library, indexer):
    tenant.switches.shuffled_delta = tenant.switches.repeated_entries = True
    for number in range(20):
        library.column(f"C{number}", "term" if number < 14 else "text")
    values = {f"C{number}": f"word{number}" for number in range(20)}
    files = [library.file(f"{number}.txt", b"x").set_fields(**values) for number in range(rows.ROWS_A_PAGE + 100)]
    indexer.sync()
    assert indexer.search("ana", "word0 word13 word19", limit=0).total == len(files)
    assert (sim.meter.calls["list_items"], sim.meter.calls["list_item"]) == (4, 0)
    assert sim.meter.ru <= 1.10 * len(files)

    for file in files[-100:]:
        file.set_fields(C19="closed")
    indexer.sync()
    assert indexer.search("ana", "closed", limit=0).total == 100
    assert (sim.meter.calls["list_item"], sim.meter.downloads) == (0, 0)
