from pathlib import Path

import pytest

from m365index.config import load_settings
from m365index.model.errors import FatalError

GOOD = """
data_dir = "données"

[auth]
tenant = "contoso.onmicrosoft.com"
client_id = "app"
client_secret = "hush-hush"

[[source]]
name = "files"
type = "files"
exclude_folders = ["Größen für Zürich"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text=GOOD, encoding="utf-8", **environ):
        (tmp_path / "m365index.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "m365index.toml", environ)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(load, tmp_path, encoding, newline):
    settings = load(GOOD.replace("\n", newline), encoding)
    assert settings.data_dir == tmp_path / "données"
    assert settings.source[0].exclude_folders == ("Größen für Zürich",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("client_secret", "client_secrte", r"auth.client_secrte is not a known key \(did you mean client_secret\?\)"),
        ("exclude_folders", "exclude_folder", r"source\[0\].exclude_folder .* exclude_folders\?"),
        ("[auth]", "[Auth]", r"Auth is not a known key \(did you mean auth\?\)"),
        ('type = "files"', 'type = "file"', "type must be one of files, libraries"),
        ('type = "files"', 'type = "files"\nsites = "https://a.example"', r"sites: must be a list"),
        ('type = "files"', 'type = "files"\nsites = ["a.example/sites/hr"]', r"sites\[0\]: must be a URL"),
        ('type = "files"', 'type = "files"\ninclude = ["("]', "is not a regular expression"),
        ("[[source]]", "[graph]\nresource_units_per_minute = -1\n[[source]]", "graph.resource_units_per_minute"),
        ("[[source]]", '[graph]\ncloud = "gov"\n[[source]]', "graph.cloud: .*usgov"),
        ('client_id = "app"', 'client_id = "app"\nmanaged_identity = true', "exactly one of"),
        ('client_secret = "hush-hush"', "", "found none.*M365INDEX_AUTH__CLIENT_SECRET"),
        ('client_secret = "hush-hush"', 'certificate_path = "none.pem"', "there is no file .*none.pem"),
        ('"hush-hush"', '["hush-hush"]', "auth.client_secret"),
        ('"hush-hush"', '"hush-hush', "not valid TOML.*line 7"),
        ('"hush-hush"', "\u201chush-hush\u201d", "line 7.*left double quotation mark"),
        (' "hush-hush"', '\xa0"hush-hush"', "line 7.*no-break space"),
        ('"contoso.onmicrosoft.com"', '"https://contoso.sharepoint.com"', "auth.tenant: must be the tenant's id"),
        ("[[source]]", '[graph]\nproxy = "proxy:80"\n[[source]]', "graph.proxy: must be a URL such as"),
        ('"données"', r'"C:\Users\index"', "line 2.*needs single quotes"),
        ("[[source]]", '[[source]]\nname = "files"\ntype = "files"\n[[source]]', "2 sources are named"),
        ("[[source]]", "[source]", r"two pairs of brackets, as in \[\[source\]\]"),
        ("[[source]]", "[auth]\n[[source]]", "line 9.*only once"),
        ('"hush-hush"', "hush-hush", "line 7.*needs quotes"),
        ('"app"', "4e66cbee-86c0", "line 6.*needs quotes"),
        ("onmicrosoft", "sharepoint", "auth.tenant: .*not SharePoint's"),
        ('type = "files"', 'type = "files"\ndata_dir = "x"', r"here \(it belongs at the top"),
        ('type = "files"', 'type = "files"\ncertificate_path = "x"', r"here \(it belongs under \[auth\]\)"),
        ('type = "files"', 'type = "files"\nchats = []', r"belongs under \[\[source\]\] of type teams\)"),
        ('type = "files"', 'type = "files"\nqwxz = 1', r"qwxz is not a known key \(docs/settings.md"),
        ('"Größen für Zürich"', '"https://a.example/x/y, https://a.example/x/z"', "holds several addresses"),
        ('type = "files"', 'type = "files"\nexclude_sites = ["https://a.example;https://b.example"]', "several"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(load, old, new, message):
    with pytest.raises(FatalError, match=message) as error:
        load(GOOD.replace(old, new))
    assert "hush-hush" not in str(error.value)


@pytest.mark.parametrize("folder", ["Año", "Løn", "Préparé à"])
def test_one_accented_letter_in_a_windows_file(load, folder):
    text = GOOD.replace("données", "data").replace("Größen für Zürich", folder)
    assert load(text, "cp1252").source[0].exclude_folders == (folder,)


def test_a_folder_that_begins_with_a_tilde_and_is_no_home(load, tmp_path):
    assert load(GOOD.replace("données", "~drafts/index")).data_dir == tmp_path / "~drafts" / "index"


def test_any_key_can_come_from_the_environment(load):
    settings = load(
        M365INDEX_AUTH__CLIENT_SECRET="[123",
        M365INDEX_GRAPH__RESOURCE_UNITS_PER_MINUTE="2500",
        M365INDEX_SOURCE__0__EXTENSIONS='["PDF"]',
    )
    assert settings.auth.client_secret.get_secret_value() == "[123"
    assert (settings.graph.resource_units_per_minute, settings.source[0].extensions) == (2500, ("pdf",))


@pytest.mark.parametrize("name", ["M365INDEX_DATA_DIRR", "M365INDEX_SOURCE__3__NAME", "M365INDEX_SOURCE__NAME"])
def test_a_misspelt_variable_stops_the_start(load, name):
    with pytest.raises(FatalError, match=r"data_dir\?|names no key"):
        load(**{name: "x"})


def test_a_mistake_in_a_variable_is_not_blamed_on_the_file_alone(load):
    with pytest.raises(FatalError, match="with M365INDEX_AUTH_CLIENT_SECRET from the environment") as error:
        load(M365INDEX_AUTH_CLIENT_SECRET="hush-hush")
    assert "hush-hush" not in str(error.value)


def test_ids_that_were_pasted_with_spaces(load):
    auth = load(GOOD.replace('"app"', '" app "').replace('.com"', '.com "')).auth
    assert (auth.tenant, auth.client_id) == ("contoso.onmicrosoft.com", "app")


def test_the_wrong_folder_is_named_although_a_secret_is_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    secret = {"M365INDEX_AUTH__CLIENT_SECRET": "x"}
    with pytest.raises(FatalError, match=r"no m365index\.toml here\. Run"):
        load_settings(None, secret)
    (tmp_path / "m365index.toml.txt").write_text(GOOD, encoding="utf-8")
    with pytest.raises(FatalError, match=r"Take \.txt off"):
        load_settings(None, secret)
    whole = secret | {"M365INDEX_AUTH__TENANT": "contoso.com", "M365INDEX_AUTH__CLIENT_ID": "app"}
    assert load_settings(None, whole).auth.tenant == "contoso.com"


def test_a_path_from_the_home_folder_that_no_shell_expanded(load, tmp_path, monkeypatch):
    load()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_settings(Path("~/m365index.toml"), {}).data_dir == tmp_path / "données"


def test_one_variable_can_carry_the_whole_file():
    assert load_settings(None, {"M365INDEX_TOML": GOOD}).auth.client_id == "app"
