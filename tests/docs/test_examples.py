"""Runs the manual's commands, configurations and programs against the simulator. What cannot run here is parsed."""

import ast
import asyncio
import json
import re
import shlex
import tomllib
from importlib.util import find_spec
from pkgutil import resolve_name

import pytest
from typer.testing import CliRunner

import m365index
from m365index.config import Settings, parse_settings
from m365sim import Simulator, Tenant
from scripts.references import command_group
from tests.docs.manual import PAGES, ROOT, examples, name_of, quoted
from tests.indexer import Indexer

HANDBOOK = "Parental leave lasts twenty weeks."
UNENDING = {"serve", "demo", "mcp", "login"}
OTHER_PROGRAMS = {"az", "azd", "pip", "curl", "docker", "useradd", "apt-get", "install", "cp", "systemctl", "."}
SECRETS = {"sink": {"password": "secret"}}


def pages_with(*languages):
    pages = [page for page in PAGES if examples(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=name_of)


@pytest.fixture
def contoso(tmp_path, monkeypatch):
    """The tenant of the manual's examples, configured in the working folder, with the files that they mention."""
    tenant = Tenant("contoso")
    tenant.domain = "contoso.com"
    library = tenant.library("HR")
    library.folder("Pay", readers=[tenant.group("Finance", [tenant.group("Accountants", ["ana"])])])
    library.file("Pay/budget.docx", "The budget is agreed.")
    handbook = library.file("handbook.docx", HANDBOOK, readers=["ana"])
    (tmp_path / "report.docx").write_bytes(handbook.data)
    (tmp_path / "drive.txt").write_text("tenant=contoso.onmicrosoft.com\nclient_id=app\nclient_secret=secret\n")
    (tmp_path / "drive.groovy").write_text("title=file.name\n")
    monkeypatch.chdir(tmp_path)
    with Simulator(tenant) as sim:
        installation = Indexer(sim, tmp_path)
        yield installation
        installation.close()


def commands_in(script):
    for line in script.replace("\\\n", " ").splitlines():
        for part in line.split("&&"):
            if words := shlex.split(part, comments=True):
                yield [words[0].rpartition("/")[2], *words[1:]]


def command_of(arguments):
    """Its name, if the command and each of its options exist."""
    group = command_group()
    name = next(word for word in arguments if word in group.commands)
    parameters = (*group.params, *group.commands[name].params)
    known = {"--help", *(option for one in parameters for option in (*one.opts, *one.secondary_opts))}
    assert {word for word in arguments if word.startswith("--")} <= known, arguments
    return name


def check(program, *arguments):
    if program == "m365index":
        command_of(arguments)
    elif program == "make":
        rules = "\n".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("make/*.mk")))
        assert re.search(rf"^{arguments[0]}:", rules, re.MULTILINE), arguments
    elif program in ("python", "python3"):
        assert find_spec(arguments[1]) if arguments[0] == "-m" else (ROOT / arguments[0]).exists(), arguments
    else:
        assert program in OTHER_PROGRAMS


def run(installation, arguments):
    name = command_of(arguments)
    if name != "init":
        installation.write_config()
    here = [word.replace("https://contoso.sharepoint.com", installation.sim.url) for word in arguments]
    result = CliRunner().invoke(resolve_name("m365index.cli.application:app"), here, catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(arguments)}\n{result.output}"
    return result.output


@pages_with("sh", "console")
def test_commands(page, request):
    installation = None
    for example in examples(page, "sh", "console"):
        script, _, shown = (
            example.content[2:].partition("\n") if example.info == "console" else (example.content, "", "")
        )
        for program, *arguments in commands_in(script):
            if program != "m365index" or command_of(arguments) in UNENDING or "--config" in arguments:
                check(program, *arguments)
                continue
            if installation is None:
                installation = request.getfixturevalue("contoso")
                if arguments[0] != "init":
                    installation.sync()
                    installation.restart()
            output = run(installation, arguments)
            assert shown in output
            assert arguments[0] != "retrieve" or HANDBOOK in output


def test_commands_settings_and_names_within_sentences():
    sections = Settings.model_json_schema()
    for text in {text for page in PAGES for text in quoted(page)}:
        if re.match(r"(\S+/)?(m365index|make|python) (?!COMMAND|-m benchmarks.NAME)", text):
            check(*next(commands_in(text)))
        elif name := re.match(r"m365(index|sim)(\.(?!toml|pem|cer)\w+)+", text):
            resolve_name(name[0])
        elif (key := re.fullmatch(r"(\w+)\.(?!csv)(\w+)( = .*)?", text)) and key[1] in sections["properties"]:
            section = re.search(r"\$defs/(\w+)", json.dumps(sections["properties"][key[1]]))[1]
            assert key[2] in sections["$defs"][section]["properties"], text


@pages_with("toml")
def test_configurations(page, tmp_path):
    auth = {"auth": {"tenant": "contoso.onmicrosoft.com", "managed_identity": True}}
    for example in examples(page, "toml"):
        values = tomllib.loads(example.content)
        secrets = {name: values[name] | secret for name, secret in SECRETS.items() if name in values}
        assert parse_settings(auth | values | secrets, tmp_path).model_fields_set == {"auth", *values}


@pages_with("json")
def test_settings_for_mcp_clients(page):
    for example in examples(page, "json"):
        [server] = json.loads(example.content)["mcpServers"].values()
        assert command_of(server["args"]) in UNENDING


@pages_with("python")
def test_programs(page, contoso):
    contoso.write_config()
    applied, saved = [], []
    names = {"cursor": None, "apply": applied.append, "save": saved.append}

    async def with_an_index(code):
        async with m365index.open() as names["index"]:
            await eval(code, names)

    for example in examples(page, "python"):
        code = compile(example.content, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if "opensearchpy" in example.content:  # tests/sinks/test_end_to_end.py runs it on a server
            continue
        if "await " in example.content:
            asyncio.run(with_an_index(code))
        else:
            exec(code, names)
    if page.name == "programs.md":
        assert HANDBOOK in names["document"].text and HANDBOOK in names["documents"][0].page_content
        assert [hit.title for hit in names["results"].hits] == ["budget.docx"]
        assert len(applied) == 2 and saved
