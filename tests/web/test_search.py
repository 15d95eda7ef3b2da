import pytest

from m365index.model import principals
from m365index.model.clock import DAY
from m365index.model.documents import Document
from tests.web.site import dom, texts, titles

MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"


def plant(site, user, documents):
    readers, sink = (principals.user(site.tenant.user(user).id),), site.indexer.services.sink
    usual = {"type": "txt", "url": "https://files.test/a", "readers": readers}
    whole = [Document(**usual | {"id": f"{user.encode().hex()}{n:026x}"} | one) for n, one in enumerate(documents)]
    assert site.indexer.run(sink.write(whole)) == {}
    site.indexer.run(sink.refresh())


def follow(browser, page, text):
    return browser.get(page.xpath(f"//a[normalize-space(bdi)='{text}' or text()='{text}']/@href")[0])


@pytest.mark.long
def test_the_api_answers_as_the_command_does(site, tenant, indexer):
    printed = indexer.cli("search", "budget", "--as", tenant.user("ana").upn, "--json").json
    assert printed["total"] == 1
    assert site.api("search", site.token("ana"), q="budget").json() == printed


def test_a_hit_shows_its_snippet_place_author_and_date(site, tenant):
    hit = {"title": "Plan", "text": "😀 The zebra plan", "site": "HR", "path": "Documents/Zoo", "author": "Cleo"}
    plant(site, "ana", [hit | {"type": "xlsx", "modified": tenant.clock.now() - 3.5 * DAY}])
    page = dom(site.signed_in("ana").get("/?q=zebra"))
    assert texts(page, "//mark") == ["zebra"]
    assert texts(page, "//p[@class='meta']/*") == ["Excel workbook by Cleo", "in HRDocumentsZoo", "3 days ago"]
    assert texts(dom(site.signed_in("ana").get("/?q=zebra+plans")), "//*[@id='content']/ol//h2//mark") == ["Plan"]


def test_a_date_that_cannot_be_read_is_named_on_the_page_and_by_the_api(site):
    browser, query = site.signed_in("ana"), "budget after:<b>soon"
    page = dom(browser.get("/", params={"q": query}))
    assert "Cannot read '<b>soon' in the filter after" in texts(page, "//*[@id='content']")[0]
    assert page.xpath("//input[@id='q']/@value") == [query]
    assert "Nothing that you can open" in browser.get("/", params={"q": "zebra after:yesterday"}).text
    for route in ("search", "retrieve"):
        reply = site.api(route, site.token("ana"), q=query)
        assert (reply.status_code, reply.json()["detail"][:21]) == (400, "Cannot read '<b>soon'")


def test_every_value_of_a_filter_is_reachable_and_has_its_true_count(site):
    plant(site, "ana", [{"title": "zebra", "author": f"A{n:02}"} for n in range(45) for _ in range(2 if n < 40 else 1)])
    browser, authors = site.signed_in("ana"), "//section[h2='Author']//li"
    page = dom(browser.get("/?q=zebra"))
    assert len(texts(page, authors)) == 20
    page = dom(follow(browser, page, "Show all"))
    assert len(texts(page, authors)) == 45
    assert texts(dom(follow(browser, page, "A44")), "//h1") == ["1 result"]
    assert texts(dom(browser.get("/?q=zebra&author=A44")), "//aside//a[@aria-current][not(ancestor::details)]") == [
        "A44 1"
    ]


def test_paging_and_facets_cover_only_what_one_may_open(site):
    plant(site, "ana", [{"title": f"zebra {n}", "type": ("pdf", "docx")[n % 2], "site": "R&D"} for n in range(23)])
    plant(site, "ben", [{"title": "zebra secret", "type": "xlsx", "site": "Board", "author": "Edda"}])
    browser = site.signed_in("ana")
    responses = [browser.get("/?q=zebra")]
    while dom(responses[-1]).xpath("//a[@rel='next']"):
        responses.append(follow(browser, dom(responses[-1]), "Next"))
    assert sorted(title for one in responses for title in titles(one)) == sorted(f"zebra {n}" for n in range(23))
    assert not any(word in responses[0].text for word in ("Board", "Edda", "Excel"))

    words = dom(follow(browser, dom(follow(browser, dom(responses[-1]), "R&D")), "Word"))
    assert texts(words, "//h1") == ["11 results"]
    assert texts(words, "//aside//li/a")[:3] == ["PDF 12", "Word 11", "R&D 11"]
    assert texts(dom(follow(browser, words, "PDF")), "//h1") == ["23 results"]
    reply = site.api("search", site.token("ana"), q="zebra", type="pdf", facets=True, offset=10).json()
    assert (reply["total"], len(reply["hits"]), reply["facets"]["site"]) == (12, 2, [["R&D", 12]])


def test_dates_filter_and_order(site, tenant):
    now = tenant.clock.now()
    plant(site, "ana", [{"title": "zebra old", "modified": DAY}, {"title": "new", "text": "zebra", "modified": now}])
    browser = site.signed_in("ana")
    assert titles(browser.get("/?q=zebra")) == ["zebra old", "new"]
    assert titles(browser.get("/?q=zebra&order=newest")) == ["new", "zebra old"]
    assert titles(browser.get("/?q=zebra&past=week")) == ["new"]
    assert titles(browser.get("/?q=zebra&since=1970-01-02&until=1970-01-02")) == ["zebra old"]
    ranged = dom(browser.get("/?q=zebra&since=9999-12-31&until=1970-01-03"))
    assert texts(ranged, "//a[@class='chip'] | //li[@class='hit']//h2") == [
        "Since 3 Jan 1970",
        "Until 31 Dec 9999",
        "new",
    ]
    assert (
        site.api("search", site.token("ana"), q="zebra", before="1971-01-01").json()["hits"][0]["title"] == "zebra old"
    )


def test_markup_stays_text_and_only_web_addresses_are_links(site):
    hostile = dict.fromkeys(("title", "text", "site", "path", "author", "type"), f"zebra {MARKUP}")
    urls = ["javascript:alert(1)", " https://a.test", "data:text/html,x", "//a.test", f"https://a.test/{MARKUP}"]
    plant(site, "ana", [hostile | {"url": url, "modified": 1e18} for url in urls])
    site.make_operator("ana")
    response = site.signed_in("ana").get("/", params={"q": f"zebra -{MARKUP[2:6]}zz", "site": hostile["site"]})
    page = dom(response)
    assert titles(response) == [hostile["title"]] * len(urls)
    assert page.xpath("//li[@class='hit']//@href[not(starts-with(., '/static/'))]") == urls[-1:]
    for one in (page, dom(site.signed_in("ana").get("/", params={"q": MARKUP + "none"}))):
        assert not one.xpath("//main//img | //main//script | //@onerror | //@style | //script[not(@src)]")
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert response.headers["Cache-Control"] == "no-store"


def test_each_empty_state_says_what_to_do(site):
    ana = site.signed_in("ana")
    assert "Nothing that you can open matches" in ana.get("/?q=rota").text
    for hopeless in ("/?q=rota", "/?q=rotta", "/?q=rota&type=pdf"):
        assert not dom(ana.get(hopeless)).xpath("//*[@class='empty']//a")
    mistyped = dom(ana.get("/?q=budgte"))
    assert texts(mistyped, "//*[@class='related']//li//h2") == titles(follow(ana, mistyped, "budget")) == ["plan.txt"]
    assert titles(follow(ana, dom(ana.get("/?q=budg")), "Try words that begin this way")) == ["plan.txt"]
    assert titles(follow(ana, dom(ana.get("/?q=budget&type=pdf")), "Clear the filters")) == ["plan.txt"]
    assert titles(follow(ana, dom(ana.get("/?q=budget&page=7")), "Go to the last page")) == ["plan.txt"]
    assert "nothing here for you yet" in site.signed_in("olga").get("/").text


def test_bad_parameters_are_named(site):
    for name, value in [("limit", "many"), ("limit", 1001), ("offset", -1), ("after", "soon"), ("q", "x" * 4001)]:
        response = site.api("search", site.token("ana"), **{name: value})
        assert (response.status_code, response.json()["detail"].partition(":")[0]) == (400, name)
    browser = site.signed_in("ana")
    for bad in ("page=0", "page=two", "page=-1", "page=²", f"page={'9' * 5000}", "since=soon", "past=age", "order=x"):
        response = browser.get(f"/?q=budget&{bad}")
        assert titles(response) == ["plan.txt"]
        assert f"value for {bad.partition('=')[0]} " in response.text
    assert titles(browser.get("/?q=%00%ff%ed%a0%80&site=%00")) == []
    assert "no page here" in dom(browser.get("/static/..%2Fapp.py"), 404).text_content()


def test_stale_membership_stops_searches_and_only_operators_learn_why(site, tenant):
    tenant.clock.advance(8 * DAY)
    ana, olga = (site.api("search", site.token(user)) for user in ("ana", "olga"))
    assert (ana.status_code, olga.status_code) == (503, 503)
    assert "max_age_days" in olga.text and "max_age_days" not in ana.text


def test_openapi_describes_the_replies(site):
    document = site.client.get("/api/openapi.json").json()
    search = document["paths"]["/api/search"]["get"]
    hit = site.api("search", site.token("ana")).json()["hits"][0]
    assert set(document["components"]["schemas"]["Hit"]["properties"]) == set(hit)
    assert {"q", "type", "limit"} <= {parameter["name"] for parameter in search["parameters"]}
    assert search["security"] == [{"entra": []}]
    assert site.client.get("/api/openapi.json").json() == document
