import pytest

from m365index.operations.activity import list_activity
from m365index.operations.status import status
from tests.web.site import dom, post, texts

ACTIONS = ("/ops/retry", "/ops/crawl", "/ops/pause", "/ops/resume", "/explain")


def logged(indexer):
    return [(one.actor.partition("@")[0], one.action) for one in indexer.run(list_activity(indexer.services))]


def test_a_non_operator_gets_403(site, indexer):
    ana = site.signed_in("ana")
    assert not dom(ana.get("/")).xpath("//a[@href='/ops']")
    assert {ana.get(path).status_code for path in ("/ops", "/ops/failures", "/ops/activity", "/explain")} == {403}
    assert {post(ana, path).status_code for path in ACTIONS} == {403}
    for path in ("status", "runs", "failures", "activity"):
        assert site.api(path, site.token("ana", roles=["Reader"])).status_code == 403
        assert site.api(path, site.token("olga")).status_code == 200
    ana_token = {"Authorization": f"Bearer {site.token('ana')}"}
    assert site.client.post("/api/failures/retry", headers=ana_token).status_code == 403
    assert site.signed_in("olga").post("/api/failures/retry").status_code == 401
    assert logged(indexer) == []


def test_listed_operators_lose_the_page_with_their_group_or_account(tenant, indexer, open_site):
    admins, ben = tenant.group("Admins", [tenant.group("Night shift", ["ana"])]), tenant.user("ben")
    site = open_site(operators=[f"group:{admins.id}", f"user:{ben.id}"])
    site.make_operator("olga")
    browsers = [site.signed_in(user) for user in ("ana", "ben", "olga")]

    def answers():
        return [browser.get("/ops").status_code for browser in browsers]

    assert answers() == [403, 200, 200]
    assert "Nobody can search until" in browsers[1].get("/ops").text
    indexer.sync()
    assert answers() == [200, 200, 200]
    tenant.group("Night shift").remove("ana")
    ben.disable()
    tenant.user("olga").delete()
    indexer.sync()
    assert answers() == [403, 403, 403]


def test_forged_forms_change_nothing(site, indexer):
    olga = site.signed_in("olga")
    own, anothers = (
        dom(one.get("/")).xpath("//input[@name='csrf']/@value")[0] for one in (olga, site.signed_in("ana"))
    )
    for path in ACTIONS:
        assert site.client.post(path, data={"csrf": own}).status_code == 401
        for fields in ({}, {"csrf": ""}, {"csrf": "é"}, {"csrf": anothers}):
            assert olga.post(path, data=fields).status_code == 403
        assert olga.post(path, data={"csrf": own}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert olga.get("/ops/pause").status_code == 405
    assert logged(indexer) == []


@pytest.mark.long
def test_the_page_shows_what_status_does(site, tenant, indexer):
    tenant.library("HR").file("virus.txt", readers=["ana"]).infect()
    indexer.sync()
    printed, page = indexer.cli("status", "--json").json, dom(site.signed_in("olga").get("/ops"))
    source = printed["sources"][0]
    counts = [source["containers"], source["documents"], source["pending"], 1, source["failed"]]
    assert texts(page, "//*[@id='sources']//td[contains(@class, 'figure')]") == list(map(str, counts))
    assert texts(page, "//*[@id='queues']//dt") == [queue.capitalize() for queue in printed["queues"]]
    assert "Microsoft 365 has flagged it as malware" in texts(page, "//*[@id='skips']//dt")
    bars = texts(page, "(//figure)[2]//rect")
    assert sum(int(bar.split()[0].replace(",", "")) for bar in bars) == printed["day"]["spent"] > 0
    assert texts(page, "//*[@id='runs']//td[3]") == ["clean", "clean"]
    assert site.api("status", site.token("olga")).json()["sources"] == printed["sources"]
    assert [run["outcome"] for run in site.api("runs", site.token("olga"), limit=1).json()["runs"]] == ["clean"]


def test_pause_resume_and_crawl(site, indexer):
    olga = site.signed_in("olga")
    post(olga, "/ops/pause")
    assert indexer.run(status(indexer.services)).paused
    assert "paused full crawls" in olga.get("/ops").text
    post(olga, "/ops/resume")
    assert not indexer.run(status(indexer.services)).paused
    assert "are queued" in olga.get(post(olga, "/ops/crawl", source="files").headers["Location"]).text
    assert indexer.run(status(indexer.services)).sources[0].crawling
    assert "No enabled source is named" in dom(post(olga, "/ops/crawl", source="<b>"), 400).text_content()
    assert logged(indexer) == [("olga", "crawl"), ("olga", "resume"), ("olga", "pause")]


@pytest.mark.long
def test_a_failure_is_listed_as_text_and_retried(site, tenant, sim, indexer):
    file = tenant.library("HR").file("<img src=x>.txt", "zebra", readers=["ana"])
    fault = sim.faults.fail(f"{file.id}/content", 400)
    indexer.sync()
    olga = site.signed_in("olga")
    for path in ("/ops", "/ops/failures"):
        page = dom(olga.get(path))
        assert texts(page, "//ul[@class='failures']//a")[-1].endswith(file.name)
        assert not page.xpath("//main//img")
    assert site.api("failures", site.token("olga")).json() == indexer.cli("failures", "--json").json
    fault.stop()
    retried = post(olga, "/ops/retry", url=page.xpath("//input[@name='url']/@value")[0])
    assert "1 failure queued" in olga.get(retried.headers["Location"]).text
    assert logged(indexer) == [("olga", "retry")]


def test_the_api_pages_filters_and_retries_failures_by_cause(site, tenant, sim, indexer):
    def ask(**parameters):
        return site.api("failures", site.token("olga"), **parameters).json()

    def retry(**parameters):
        headers = {"Authorization": f"Bearer {site.token('olga')}"}
        return site.client.post("/api/failures/retry", params=parameters, headers=headers).json()["retried"]

    files = [tenant.library(("HR", "Sales")[number % 2]).file(f"Plan {number}.txt") for number in range(30)]
    sim.faults.fail("|".join(f"{file.id}/content" for file in files[:3]), 403)
    sim.faults.fail("/content", 400)
    indexer.sync()

    common, rare = ask()["causes"]
    assert (common["count"], rare["count"]) == (27, 3)
    assert rare["cause"] == "Its download failed: Microsoft 365 answered 403 accessDenied (The request failed)"
    paged = [failure["url"] for offset in range(0, 30, 7) for failure in ask(offset=offset, limit=7)["failures"]]
    assert sorted(paged) == sorted(file.url for file in files)
    assert [ask(**chosen)["matching"] for chosen in ({"group": rare["group"]}, {"q": "SALES 403"}, {"q": "%"})] == [
        3,
        1,
        0,
    ]
    assert [retry(group="none"), retry(group=rare["group"]), retry(group=common["group"], q="sales")] == [0, 3, 14]
    assert len(site.api("activity", site.token("olga"), offset=1).json()["activity"]) == 2


def test_explain_shows_the_chain_and_what_differs_live(site, tenant, indexer):
    finance = tenant.group("Finance", [tenant.group("Accountants", ["ana"])])
    folder = tenant.library("HR").folder("Pay", readers=[finance])
    file, ana, olga = folder.file("march.txt"), tenant.user("ana"), site.signed_in("olga")
    indexer.sync()
    page = dom(post(olga, "/explain", url=file.url, user=ana.upn))
    assert texts(page, "//ol[@class='chain']/li/*[1]") == [
        ana.display_name,
        "Accountants",
        "Finance",
        "Pay",
        "march.txt",
    ]
    assert "does not find it" in post(olga, "/explain", url=file.url, user=tenant.user("ben").upn).text
    folder.revoke(finance)
    assert "Live permissions differ" in post(olga, "/explain", url=file.url, user=ana.upn, live="on").text
    assert "has no user <nobody>" in dom(post(olga, "/explain", url=file.url, user="<nobody>"), 400).text_content()
    assert set(logged(indexer)) == {("olga", "explain")}
