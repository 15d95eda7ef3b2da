import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from m365index.config.tenant import AuthSettings
from m365index.model.clock import DAY, Clock
from m365index.operations.doctor import diagnose
from m365index.operations.doctor.credentials import check_certificate
from m365index.operations.setup import make_certificate


@pytest.fixture(autouse=True)
def content(tenant):
    tenant.site("HR", visitors=["ana"])
    tenant.library("HR").file("a.txt", "text")


def troubles(indexer):
    diagnosis = indexer.run(diagnose(indexer.settings, indexer.clock))
    found = {check.name: check for check in diagnosis.checks if check.result != "pass"}
    assert diagnosis.ok == all(check.result == "warning" for check in found.values())
    return found


def test_a_sound_installation_passes_every_check(indexer):
    assert troubles(indexer) == {}


@pytest.mark.parametrize(
    ("app", "fix"), [(("read",), "Sites.FullControl.All"), (("full", "secret"), "auth.certificate_path")]
)
def test_a_lesser_level_is_a_warning_that_counts_what_it_hides(tenant, indexer, app, fix):
    tenant.switches.site_groups_for_readers = False
    indexer.configure(app=tenant.app(*app)).sync()

    found = troubles(indexer)

    assert {check.result for check in found.values()} == {"warning"}
    assert "hides 1 of 1 document" in found["access level"].detail and fix in found["access level"].detail


def test_missing_and_spare_grants_are_named(tenant, indexer):
    found = troubles(indexer.configure(app=tenant.app(without=["User.Read.All"], roles=["Mail.Read"])))

    assert found["grant User.Read.All"].result == found["directory"].result == "fail"
    assert found["spare grants"].result == "warning" and "Mail.Read" in found["spare grants"].detail


def test_an_app_without_any_site_grant_is_told_of_those_that_give_exact_permissions(tenant, indexer):
    found = troubles(indexer.configure(app=tenant.app("none")))

    assert "Sites.FullControl.All in its place, or Sites.Selected" in found["grant Sites.Read.All"].detail


def test_a_site_that_was_not_selected_fails_by_name(tenant, indexer):
    hr, sales = tenant.site("HR"), tenant.site("Sales")
    indexer.configure(app=tenant.app("selected", sites=[hr])).select(sites=[hr.url, sales.url])
    diagnosis = indexer.run(diagnose(indexer.settings, indexer.clock))

    (failed,) = [check for check in diagnosis.checks if check.result == "fail"]
    assert sales.url in failed.detail


def test_broken_storage_does_not_hide_a_wrong_secret(tenant, indexer):
    (indexer.folder / "taken").write_text("")
    indexer.configure(app=tenant.app("full", "secret"), auth={"client_secret": "wrong"}, data_dir="taken")

    found = troubles(indexer)

    assert "data_dir" in found["storage"].detail and "auth.client_secret" in found["credentials"].detail
    assert found["credentials"].detail.startswith("Cannot sign in: (invalid_client) AADSTS")


def test_a_certificate_is_warned_of_before_it_expires(tmp_path):
    make_certificate(tmp_path / "app.pem")
    auth = AuthSettings(tenant="t", client_id="c", certificate_path=tmp_path / "app.pem")
    results = [check_certificate(auth, Clock().now() + days * DAY)[0].result for days in (0, 350, 366)]
    assert results == ["pass", "warning", "fail"]


@pytest.mark.parametrize(("status", "echo", "passes"), [(200, True, True), (200, False, False), (302, True, False)])
def test_the_webhook_must_echo_the_token_itself(tenant, indexer, status, echo, passes):
    indexer.configure(app=tenant.app(roles=["Group.Read.All", "Files.Read.All", "Sites.Read.All"]))  # for a webhook
    requests = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.headers.get("Authorization"))
            self.send_response_only(status)
            self.send_header("Content-Type", "text/plain")
            self.send_header("Location", self.path)
            self.end_headers()
            self.wfile.write(parse_qs(urlsplit(self.path).query)["validationToken"][0].encode() if echo else b"Hello")

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        found = troubles(indexer.configure(webhook={"url": f"http://127.0.0.1:{server.server_port}/api/webhook"}))
        server.shutdown()

    assert requests == [None]
    assert found == {} if passes else f"answered {status}" in found["webhook"].detail
