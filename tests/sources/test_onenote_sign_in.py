import asyncio
import json
import os
import stat
from pathlib import Path

import pytest

from m365index.graph import costs
from m365index.graph.delegated import SignIn, onenote_source
from m365index.graph.sign_in_store import SignInError
from m365index.model.errors import FatalError, RefusedError
from m365sim.model.notebooks import onenote_of
from m365sim.model.sign_ins import sign_ins_of
from m365sim.server.calls import Reply
from m365sim.server.routing import anonymous
from tests.continuous.serving import eventually, serving

ONENOTE = {"name": "onenote", "type": "onenote"}


def vault(_):
    return {}


@anonymous("GET /secrets/{name}", kind="vault")
@anonymous("PUT /secrets/{name}", kind="vault")
def secret(call, name):
    """A fake Key Vault: its challenge, and one value for each name."""
    tenant, kept = call.tenant, call.tenant.part(vault)
    if "Authorization" not in call.headers:
        challenge = f'Bearer authorization="{tenant.url}/{tenant.id}", resource="{tenant.url}"'
        return Reply({"error": {"code": "Unauthorized"}}, 401, {"WWW-Authenticate": challenge})
    call.sim.tokens.authenticate(call, "graph")
    if call.method == "PUT":
        kept[name] = call.json()["value"]
    if name not in kept:
        return Reply({"error": {"code": "SecretNotFound", "message": "No such secret."}}, 404)
    return {"id": f"{tenant.url}/secrets/{name}/1", "value": kept[name], "attributes": {"enabled": True}}


@pytest.fixture
def page(tenant):
    onenote = onenote_of(tenant)
    notebook = onenote.notebook(tenant.site("HR", visitors=["ana", "crawler"]), "Handbook")
    return onenote.page(onenote.section(notebook, "Leave"), "Holiday")


@pytest.fixture
def sign_ins(tenant, indexer):
    sign_ins = sign_ins_of(tenant)
    sign_ins.allow(indexer.configure(source=[ONENOTE]).app)
    sign_ins.at_the_browser = tenant.user("crawler")
    return sign_ins


def sign_in_of(indexer):
    return SignIn(onenote_source(indexer.settings, None), indexer.settings)


@pytest.mark.long
def test_row_29_onenote_refuses_the_app_and_login_ends_the_one_failure(sign_ins, page, indexer):
    url = f"/sites/{page.section.site.id}/onenote/notebooks"
    with pytest.raises(RefusedError, match="app-only"):
        indexer.run(call(indexer.services, url))
    summary = indexer.sync()
    assert (summary.failed, summary.skipped) == (1, {"pages_not_listed": 1})
    assert "m365index login" in indexer.failures()[0].detail
    result = indexer.cli("--log-level", "debug", "login", "--json")
    assert result.json["account"] == "crawler@acme.test"
    assert "enter the code" in result.stderr
    assert stat.S_IMODE(Path(result.json["kept_in"]).stat().st_mode) == 0o600
    assert not indexer.sync().failed
    assert indexer.visible_to("ana") == {page.url}
    holders = [path for path in indexer.folder.rglob("*") if path.is_file() and b"refresh~" in path.read_bytes()]
    assert list(map(str, holders)) == [result.json["kept_in"]]
    assert "refresh~" not in result.stdout + result.stderr


async def call(services, url):
    return await services.graph.get(url, dict, costs.ONENOTE)


def test_without_a_sign_in_other_sources_keep_running(tenant, sign_ins, page, indexer):
    file = tenant.library("HR").file("leave.txt")
    indexer.configure(source=[ONENOTE, {"name": "files", "type": "files"}])
    with serving(indexer):
        eventually(lambda: indexer.visible_to("ana") == {file.url})
        assert [failure.reason for failure in indexer.failures()] == ["sign_in"]


def test_readers_are_kept_exact_after_the_sign_in_is_revoked(sign_ins, page, indexer):
    asyncio.run(sign_in_of(indexer).by_device_code(print))
    indexer.sync()
    sign_ins.revoke()
    indexer.restart()
    page.edit("<p>new</p>").section.restrict(["crawler"])
    assert indexer.sync().failed == 1
    assert "AADSTS50173" in indexer.failures()[0].detail
    assert indexer.visible_to("ana") == set()


def test_the_kept_token_is_renewed(sign_ins, indexer):
    sign_in = sign_in_of(indexer)
    asyncio.run(sign_in.by_device_code(print))
    old = json.loads(asyncio.run(sign_in.store.read()))
    asyncio.run(sign_in.store.write(json.dumps(old | {"issued_at": old["issued_at"] - 2 * 86_400})))
    asyncio.run(sign_in.check())
    assert json.loads(asyncio.run(sign_in.store.read()))["refresh_token"] in sign_ins.refresh_tokens.keys() - {
        old["refresh_token"]
    }


@pytest.mark.long
def test_login_keeps_the_token_in_key_vault_where_the_app_reads_it(tenant, sim, sign_ins, page, indexer, tmp_path):
    answer = {"accessToken": sim.tokens.issue(sim.app, sim.url), "expires_on": 2**32}
    (az := tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(answer)}'\n")
    az.chmod(0o700)
    indexer.configure(source=[ONENOTE | {"key_vault_url": sim.url}])
    result = indexer.cli("login", env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert result.returncode == 0, result.stderr
    assert list(tenant.part(vault)) == [f"sign-in-{sim.app.client_id}"]
    assert not indexer.sync().failed
    assert indexer.visible_to("ana") == {page.url}
    assert not list(indexer.folder.rglob("sign-in*"))


def test_a_declined_code_or_a_missing_consent_keeps_nothing(sign_ins, indexer):
    sign_ins.allow(indexer.app, "User.Read")
    sign_in = sign_in_of(indexer)
    with pytest.raises(SignInError, match=r"delegated permission Notes\.Read\.All"):
        asyncio.run(sign_in.by_device_code(print))
    sign_ins.at_the_browser = None
    with pytest.raises(SignInError, match="denied"):
        asyncio.run(sign_in.by_device_code(lambda text: sign_ins.enter(text.split()[-1].rstrip("."), None)))
    assert asyncio.run(sign_in.store.read()) == ""


def test_a_wrong_password_is_tried_once(sign_ins, page, indexer):
    account = sign_ins.with_password(indexer.app, "crawler") | {"password": "hunter2"}
    indexer.configure(source=[ONENOTE | account])
    assert (indexer.sync().failed, indexer.sync().failed, sign_ins.wrong_passwords) == (1, 1, 1)
    assert "username and password" in indexer.failures()[0].detail
    assert "hunter2" not in indexer.failures()[0].detail


def test_half_an_account_stops_the_start(indexer):
    with pytest.raises(FatalError, match="both username and password"):
        _ = indexer.configure(source=[ONENOTE | {"username": "crawler@acme.test"}]).settings
