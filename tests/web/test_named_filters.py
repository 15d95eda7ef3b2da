"""Columns and mapped fields as filters, through every way of searching."""

import pytest

from m365index.model.errors import FatalError
from m365index.sinks.ranges import gathered
from m365index.web.pages.ranges import filter_label
from m365sim.model.custom_lists import custom_list
from tests.assistants.clients import answer, refusal
from tests.assistants.test_tools import as_person
from tests.web.site import dom, texts, titles
from tests.web.test_search import follow

LISTS = {"name": "lists", "type": "lists", "mapping": {"Register": "item.list.name"}}
FILTERS = {"filters": ["Client Name", "amount", "Due", "Register"]}


@pytest.fixture
def deals(tenant, indexer):
    rows = custom_list(tenant.site("HR", visitors=["ana", "ben"]), "Deals")
    rows.add("Small deal", ClientName="Acme <b>", Amount=90.0, Due="2025-03-02T00:00:00Z")
    rows.add("Large deal", ClientName="Birch: Sons", Amount=1200.0, Due="2025-07-02T00:00:00Z")
    rows.add("Quiet deal", ClientName="Cobalt", readers=["ben"])
    indexer.configure(source=[LISTS | FILTERS])


def test_naming_filters_later_needs_no_download(deals, indexer):
    indexer.configure(source=[LISTS]).sync()
    assert not indexer.configure(source=[LISTS | FILTERS]).sync().downloaded
    for query in ("amount:>100", "due:2025-06..", "client_name:birch register:deals"):
        assert [hit.title for hit in indexer.search("ana", query).hits] == ["Large deal"]

    async def talk(client):
        found = await answer(client, "retrieve", question="deal", filters={"Amount": ["<100"]})
        return found, await refusal(client, "retrieve", question="deal", filters={"Colour": ["red"]})

    found, refused = as_person(indexer, "ana", talk)
    assert [passage["title"] for passage in found["passages"]] == ["Small deal"]
    assert "Client Name, amount, Due, Register" in refused


@pytest.mark.long
@pytest.mark.parametrize("access", ["full", "read"])
def test_an_attachment_is_filtered_by_its_items_columns(tenant, indexer, access):
    site = tenant.site("HR", visitors=["ana"])
    rows, target = (
        custom_list(site, "Deals", readers=["ana"]).column("Deal", "lookup"),
        custom_list(site, "T", readers=[]).add("zeppelin"),
    )
    for number in range(13):
        rows.column(f"T{number}", "term")
    row = rows.add("Offer", Client="Acme", T12="Law", Deal=target).attach("quote.txt", "gearbox")
    indexer.configure(tenant.app(access), source=[LISTS]).sync()
    indexer.configure(source=[LISTS | {"filters": ["Client", "T12", "Deal"]}])
    for _ in range(2):
        assert not indexer.sync().downloaded
        assert indexer.visible_to("ana", "gearbox client:acme t12:law") == {row.attachment_url("quote.txt")}
    assert indexer.visible_to("ana", "deal:zeppelin") == set()
    row.edit(Client="Brio")
    indexer.sync()
    assert [bool(indexer.visible_to("ana", f"gearbox client:{name}")) for name in ("acme", "brio")] == [False, True]


def test_the_page_and_the_api_offer_only_values_that_the_person_can_open(deals, open_site, indexer):
    site = open_site()
    indexer.sync()
    browser, clients = site.signed_in("ana"), "//section[h2='Client Name']//bdi"
    page = dom(browser.get("/?q=deal"))
    assert texts(page, clients) == ["Acme <b>", "Birch: Sons"]
    chosen = follow(browser, page, "Acme <b>")
    assert (titles(chosen), texts(dom(chosen), clients)) == (["Small deal"], ["Acme <b>", "Birch: Sons"])
    assert len(titles(follow(browser, dom(chosen), "Acme <b>"))) == len(titles(browser.get("/?by.Gone=x"))) == 2

    token = site.token("ana")
    found = site.api("search", token, filter=["clientname:Birch: Sons", "Client Name:Cobalt"], facets=True).json()
    assert ([hit["title"] for hit in found["hits"]], found["facets"]["Register"]) == (["Large deal"], [["Deals", 1]])
    passages = site.api("retrieve", token, q="deal", filter="due:2025-01..2025-06").json()["passages"]
    assert [passage["title"] for passage in passages] == ["Small deal"]
    assert [site.api("search", token, filter=bad).status_code for bad in ("Colour:red", "amount")] == [400, 400]


@pytest.mark.parametrize(
    ("type", "names", "why"),
    [
        ("lists", ["Type"], "its own meaning"),
        ("lists", [" "], "a letter or a digit"),
        ("lists", [f"c{n}" for n in range(21)], "the most is 20"),
        ("teams", ["Client"], "has no columns"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(indexer, type, names, why):
    with pytest.raises((FatalError, ValueError), match=why):
        indexer.configure(source=[{"name": "one", "type": type, "filters": names}]).sync()


def test_the_page_offers_a_librarys_numbers_and_dates_as_ranges(tenant, open_site, indexer):
    library = tenant.library("Legal", readers=["ana"]).column("Value", "currency").column("Ends", "date")
    for n in range(1, 15):
        library.file(f"{n}.txt").set_fields(Value=n * 4100.0, Ends=f"2025-{n % 2 + 1:02}-{n:02}T10:00:00Z")
    indexer.select(filters=["Value", "Ends"])
    site = open_site()
    indexer.sync()
    browser = site.signed_in("ana")
    page = dom(browser.get("/"))
    assert texts(page, "//section[h2='Ends']//bdi") == ["Feb 2025", "Jan 2025"]
    values = texts(page, "//section[h2='Value']//bdi")
    assert (values[0], values[1], values[-1]) == ("Under 10,000", "10,000 to under 20,000", "45,000 or more")
    assert sorted(titles(follow(browser, page, "10,000 to under 20,000"))) == ["3.txt", "4.txt"]
    assert page.xpath("//input[@name='from.Value' or @name='to.Ends']/@type") == ["number", "date"]

    typed = browser.get("/?from.Value=50000&to.Value=&from.Ends=&to.Ends=2025-01-31")
    assert (titles(typed), texts(dom(typed), "//a[@class='chip']")) == (
        ["14.txt"],
        ["Value: 50,000 or more", "Ends: Until 31 Jan 2025"],
    )
    assert "Value that makes no sense" in browser.get("/?from.Value=much").text


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["10", "9", "n/a"], ["9", "10", "n/a"]),
        (["2025-03-02T23:30:00-05:00", "2025-03-03", "2024-12-01"], ["3 Mar 2025", "1 Dec 2024"]),
        ([f"{2000 + n}-06-01" for n in range(13)], [str(2012 - n) for n in range(13)]),
        (
            ["-3", "-0.25", "0.001", "0.002", "0.5", "7", "1,000,000"],
            ["Under -1", "-1 to under 0", "0 to under 0.002", "0.002 to under 0.5", "0.5 to under 5", "5 or more"],
        ),
        (["Open", "Closed", "7"], None),
        ([f"0{n}" for n in range(10, 20)], None),
    ],
)
def test_which_values_are_gathered_and_how_they_read(values, labels):
    ranges = gathered(dict.fromkeys(values, 1))
    assert (ranges and [filter_label(value) for value, _ in ranges]) == labels
