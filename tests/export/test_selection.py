"""What the settings select, and which of them contradict each other."""

import pytest

from m365index.config import parse_settings
from m365index.export.choices import choose
from m365index.export.discovery import site_url
from m365index.model.errors import FatalError
from m365sim.model.custom_lists import custom_list

HR = {"sites": ["/sites/hr"], "subsites": False}
DOCUMENTS = HR | {"lists": ["Documents"]}
MARCH, SECRET, PLAN = "/Pay/2026/march.csv", "/Pay/secret.txt", "/plan.txt"
EMPTY, NOTICE = "/Old/2026/empty.bin", "/Old/notice.txt"


def compare(relation, column, kind, value):
    return f'<{relation}><FieldRef Name="{column}"/><Value Type="{kind}">{value}</Value></{relation}>'


def each(out, cases, look):
    """One folder for all cases, which also shows that a new selection takes the place of the last."""
    base = dict(out.indexer.sections)
    for options, expected in cases:
        out.indexer.sections = base | {"export": options}
        out.indexer.services.settings = out.indexer.settings
        assert look(out.run(reselect=True)) == expected, options


@pytest.mark.long
def test_sites(acme, out):
    everything = {"Communication site", "HR", "Archive", "Board", "Sales", "Ana"}
    cases = [
        ({"sites": ["/sites/HR/", acme.tenant.site("Sales").url]}, {"HR", "Archive", "Board", "Sales"}),
        (HR, {"HR"}),
        ({"sites": [acme.archive.url]}, {"Archive"}),
        ({"sites": ["/sites/hr"], "exclude_sites": ["/sites/hr/board"]}, {"HR", "Archive"}),
        ({"onedrives": False}, everything - {"Ana"}),
        ({"all_sites": True}, everything),
    ]
    each(out, cases, lambda out: out.names("site"))


def test_a_onedrives_path_goes_on_the_onedrive_host():
    for known in ("https://acme.sharepoint.com/sites/a", "https://acme-my.sharepoint.com/personal/bo"):
        assert site_url("/personal/ana", known) == "https://acme-my.sharepoint.com/personal/ana"
        assert site_url("/sites/hr", known) == "https://acme.sharepoint.com/sites/hr"


def test_by_default_it_takes_the_sites_that_the_sources_name(acme, out, indexer):
    indexer.select(sites=[acme.archive.url], users=[acme.tenant.user("ana").upn], extensions=["pdf"])
    assert out.run().names("site") == {"Archive", "Ana"}
    assert out.names("file") == {"old.txt", "diary.txt"}
    assert out.one("site", "Archive")["scope"] == acme.archive.id
    out.run(all_sites=True).assert_matches_model(content=False)


def test_lists(acme, out):
    shown = {"Documents", "Unsearched", "Tasks", "Site Pages"}
    cases = [
        (HR, shown),
        (HR | {"hidden_lists": True}, shown | {"Style Library"}),
        (HR | {"lists": ["shared documents", "Lists/Tasks", "Style Library"]}, {"Documents", "Tasks", "Style Library"}),
        (HR | {"exclude_lists": ["/sites/hr/Shared Documents", acme.tasks.id]}, shown - {"Documents", "Tasks"}),
        (HR | {"lists": [acme.docs.url + "/Forms/AllItems.aspx", "Taks"]}, {"Documents"}),
    ]
    each(out, cases, lambda out: out.names("list"))
    assert [(problem["url"], problem["reason"]) for problem in out["problem"]] == [("Taks", "unmatched")]


@pytest.mark.long
def test_folders_and_files(acme, out):
    cases = [
        ({"depth": 1}, {PLAN, "/Pay", "/Old"}),
        ({"folders": ["2026"]}, {"/Pay", "/Pay/2026", MARCH, "/Old", "/Old/2026", EMPTY}),
        ({"folders": ["Shared Documents\\pay\\2026"]}, {"/Pay", "/Pay/2026", MARCH}),
        ({"exclude_folders": ["2026"]}, {PLAN, "/Pay", SECRET, "/Old", NOTICE}),
        ({"folders": ["Pay"], "exclude_folders": ["Documents/Pay/2026"]}, {"/Pay", SECRET}),
        ({"omit": ["files"]}, {"/Pay", "/Pay/2026", "/Old", "/Old/2026"}),
        ({"omit": ["folders"], "extensions": [".CSV", "bin"]}, {MARCH, EMPTY}),
        ({"omit": ["folders"], "exclude_extensions": ["txt"]}, {MARCH, EMPTY}),
        ({"omit": ["folders"], "content_types": ["contract"]}, {MARCH}),
        ({"omit": ["folders"], "exclude_content_types": ["Contract"]}, {PLAN, SECRET, EMPTY, NOTICE}),
        ({"depth": 0}, set()),
        ({"structure_only": True}, set()),
    ]
    each(out, [(DOCUMENTS | options, paths) for options, paths in cases], lambda out: out.paths("file", "folder"))
    assert out.names("list") == {"Documents"}


def test_sharepoint_evaluates_caml(acme, out):
    long, final = compare("Gt", "Pages", "Number", 5), compare("Eq", "Status", "Text", "final")
    short = compare("Leq", "Pages", "Number", 3)
    cases = [
        (f"<View><Query><Where>{long}</Where></Query></View>", {"/Pay", "/Pay/2026", MARCH}),
        (f"<Where><Or>{long}{final}</Or></Where>", {"/Pay", "/Pay/2026", MARCH, PLAN}),
        (f"<And>{long}{final}</And>", set()),
        (f"<And>{short}{final}</And>", {PLAN}),
    ]
    each(out, [(HR | {"caml": caml}, paths) for caml, paths in cases], lambda out: out.paths("file", "folder", "item"))
    assert out.problems() == {("caml", "no_such_column")}


def test_caml_covers_a_list_beyond_the_view_threshold(tenant, out, sim):
    rows = custom_list(tenant.site("HR"), "Rows")
    rows.add("a")
    rows.items += [None] * 9998
    rows.add("a"), rows.add("a"), rows.add("b")
    assert {item["number"] for item in out.run(caml=compare("Eq", "Title", "Text", "a"))["item"]} == {1, 10000, 10001}
    assert sim.meter.ru_by_kind["rest_caml"] == 3 * 2


def test_directory_taxonomy_and_permissions_can_be_left_out(acme, out):
    def present(out):
        kinds = ("user", "group", "site_group", "membership", "content_type", "permission_level", "scope")
        return {kind for kind in kinds if out[kind]} | out.names("term_group")

    groups = {"group", "site_group", "membership"}
    cases = [
        (
            {"omit": ["users", "groups", "permissions"], "terms": "global"},
            {"content_type", "permission_level", "Company"},
        ),
        (
            {"omit": ["content_types", "permission_levels"], "terms": "siteCollection"},
            {*groups, "user", "scope", "HR terms"},
        ),
        ({"omit": ["permissions", "content_types"], "terms": "none"}, {*groups, "user", "permission_level"}),
    ]
    each(out, [(HR | options, kinds) for options, kinds in cases], present)
    assert not (out.folder / "access.csv").exists()


@pytest.mark.long
def test_metadata_can_be_discarded_excluded_or_kept_when_empty(acme, out):
    def hire(out):
        record = out.one("item", acme.task.name)
        return record["columns"], bool(record["properties"] or out.one("user", "Ana")["properties"])

    custom = {"Title": "Hire", "Cost": 7, "Token": "x1"}
    cases = [
        ({}, custom),
        ({"exclude_attributes": ["cost", "Title"]}, {"Token": "x1"}),
        ({"keep_empty": ["Notes", "NoSuchColumn"]}, custom | {"Notes": None}),
        ({"keep_empty": ["*"]}, custom | {"Notes": None}),
    ]
    each(out, [(HR | {"discard_metadata": True} | options, (kept, False)) for options, kept in cases], hire)
    kept = [(HR, {"Modified", "eTag"}), (HR | {"exclude_attributes": ["Modified", "eTag"]}, set())]
    each(out, kept, lambda out: {*out["item"][0]["columns"], *out["item"][0]["properties"]} & {"Modified", "eTag"})


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"caml": compare("Eq", "ID", "Counter", 1), "lists": ["A"]}, "cannot be combined with lists"),
        ({"caml": "<Where><Eq>"}, "not well-formed XML"),
        ({"caml": "<Where><And><IsNull/></And></Where>"}, "exactly two conditions"),
        ({"caml": "<View/>"}, "one condition"),
        ({"sites": ["/sites/hr"], "all_sites": True}, "set one of them"),
        ({"sites": ["https://"]}, "or a path such as /sites/hr"),
        ({"folders": ["Pay"], "exclude_folders": ["pay"]}, "both folders and exclude_folders"),
        ({"structure_only": True, "content": True}, "content applies to files and items, which structure_only"),
        ({"depth": 0, "versions": "all"}, "versions applies to files and items, which depth = 0"),
        ({"omit": ["files", "items"], "content": True}, "which omit leaves out"),
        ({"checksum": "crc"}, "checksum must be 'none', 'md5'"),
    ],
)
def test_contradictions_and_bad_values_are_refused(options, reason, tmp_path):
    settings = parse_settings({"auth": {"tenant": "t", "managed_identity": True}}, tmp_path)
    with pytest.raises(FatalError, match=reason):
        choose(settings, {}, options)


@pytest.mark.long
def test_a_narrower_run_removes_nothing_unless_told_to(acme, out):
    out.run(content=True)
    for options in ({"content": False}, {"sites": ["/sites/hr"]}, {"depth": 1}):
        with pytest.raises(FatalError, match=f"other values of {next(iter(options))}.*--reselect"):
            out.run(**options)
    out.run(versions="all").assert_matches_model(versions=True)
    out.run(content=False, reselect=True).assert_matches_model(content=False, versions=True)
    assert list((out.folder / "content").iterdir()) == []
