"""Facets and named fields, on every engine."""

import pytest

from m365index.model.documents import Query, Viewer
from m365index.sinks import facets
from tests.retrieval.asking import retrieve
from tests.sinks.engines import BOARD, STAFF, document, every_engine, our_own_indexes, titles


async def counted(sink, **options):
    await sink.refresh()
    return await sink.search(Query(text="*", facets=True, **options), Viewer([STAFF]))


@every_engine
async def test_every_value_can_be_listed_and_a_chosen_one_has_its_count(sink):
    await sink.write(
        [document(f"{n}.{copy}", site=f"S{n:02}") for n in range(30) for copy in range(3 if n < 25 else 2)]
    )

    found = await counted(sink)
    assert (len(found.facets["site"]), found.more_values) == (20, ["site"])
    found = await counted(sink, facet_values=30)
    assert (found.facets["site"][-1], found.more_values) == (("S29", 2), [])
    assert (await counted(sink, sites=("S29",))).facets["site"] == [("S29", 2)]
    found = await counted(sink, sites=("S29", "Nowhere"), facet_alternatives=True)
    assert (found.total, found.facets["type"]) == (2, [("docx", 2)])
    assert [count for _, count in found.facets["site"]] == [*[3] * 20, 2, 0]


@pytest.fixture
async def contracts(sink):
    columns = {
        "a": {"Client": ("Contoso Ltd",), "Amount": ("1,200.50",), "Due Date": ("2025-03-31T23:00:00Z",)},
        "b": {"Client": ("Fabrikam", "Contoso Ltd"), "Amount": ("-5",), "Due Date": ("2025-04-01",)},
        "c": {"Status": ("Contoso",), "Amount": ("2025",)},
    }
    hidden = document("secret", "", [BOARD], named={"Client": ("Northwind",), "Amount": ("7",)})
    await sink.write([hidden, document("d", "Re: budget"), *(document(n, named=each) for n, each in columns.items())])
    return sink


@our_own_indexes
async def test_a_named_field_filters_by_words_numbers_and_dates(contracts):
    expected = {
        "client:contoso": "ab",
        'Client:"Contoso Ltd" -client:fabrikam': "a",
        "client:northwind": "",
        "contoso": "abc",
        "amount:1200.5": "a",
        "amount:>1200.5": "c",
        "amount:>=1200.5": "ac",
        "amount:<0": "b",
        "amount:>1.3k": "c",
        "duedate:2025-04..today": "b",
        "amount:-5..2000": "ab",
        "amount:..2025": "abc",
        "amount:9..1": "",
        "amount:-5..<2025": "ab",
        "duedate:2025-01..<2025-04": "a",
        "due_date:2025": "ab",
        "duedate:2025-03": "a",
        "duedate:>2025-03": "b",
        "duedate:<=2025-03-31": "a",
        "Re:budget": "d",
    }
    assert {text: "".join(sorted(await titles(contracts, text))) for text in expected} == expected


@every_engine
async def test_a_named_field_is_a_facet_of_what_the_searcher_may_read(contracts):
    assert (await counted(contracts, named_facets=("client",))).facets["client"] == [
        ("Contoso Ltd", 2),
        ("Fabrikam", 1),
    ]
    found = await counted(contracts, named_facets=("Client",), named={"Client": ("Fabrikam",)})
    assert (found.total, found.facets["Client"]) == (1, [("Contoso Ltd", 1), ("Fabrikam", 1)])


@our_own_indexes
@pytest.mark.parametrize("cut_off", [False, True])
async def test_numbers_and_dates_are_counted_in_ranges_that_a_filter_takes(sink, monkeypatch, cut_off):
    def named(n):
        return {"Amount": (f"{n * n * 7.5}",), "Due": (f"{2024 + n // 20}-{n % 12 + 1:02}-{n % 28 + 1:02}T09:30:00Z",)}

    hidden = document("secret", "", [BOARD], named={"Amount": ("999999",), "Due": ("2031-01-01",)})
    await sink.write([hidden, *(document(f"d{n}", named=named(n)) for n in range(30))])
    monkeypatch.setattr(facets, "_NAMED_VALUES", 55 if cut_off else 100)
    options = {"named_facets": ("Amount", "Due"), "facet_ranges": True, "facet_alternatives": True}
    found = (await counted(sink, **options)).facets
    assert found["Due"] == [("2025-01..2025-12", 10), ("2024-01..2024-12", 20)]
    assert (len(found["Amount"]), sum(count for _, count in found["Amount"])) == (6, 30)
    for value, count in found["Amount"]:
        assert (await counted(sink, named={"Amount": (value,)})).total == count

    typed = (await counted(sink, named={"Amount": ("0..30",)}, **options)).facets
    assert (typed["Amount"], typed["Due"][0]) == ([*found["Amount"], ("0..30", 3)], ("2024-03-03..2024-03-03", 1))


@pytest.mark.long
@our_own_indexes
def test_a_librarys_columns_filter_searches_facets_and_passages(tenant, installed):
    library = tenant.library("Legal", readers=["ana", "ben"]).column("Area", "term", multiple=True)
    library.column("Value", "currency", "Contract value").column("Ends", "date")
    small = library.file("a.txt", "turbine").set_fields(Area=["Law", "Tax"], Value=900.0, Ends="2025-03-02T10:00:00Z")
    large = library.file("b.txt", "turbine area law")
    large.set_fields(Area=["Tax"], Value=12000.0, Ends="2026-01-05T10:00:00Z")
    library.file("c.txt", "turbine", readers=["ben"]).set_fields(Area=["Mergers"], Value=5000.0)
    installed.select(filters=["Area", "Contract value", "Ends"]).sync()
    for query, file in (("area:law", small), ("contractvalue:1000..", large), ("turbine ends:<2026", small)):
        assert installed.visible_to("ana", query) == {file.url}
    assert installed.search("ana", facets=True).facets["Area"] == [("Tax", 2), ("Law", 1)]
    passages = retrieve(installed, "turbine", named={"Contract value": (">1000",)})
    assert [passage.url for passage in passages] == [large.url]

    large.set_fields(Area=["Law"])
    assert not installed.sync().downloaded
    assert installed.search("ana", facets=True).facets["Area"] == [("Law", 2), ("Tax", 1)]
