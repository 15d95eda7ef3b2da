"""Whatever points into the manual, or out of it, points at something."""

import re
from itertools import pairwise

from tests.docs.manual import PAGES, ROOT, name_of, quoted, tokens

CITING = ("shared", "infra", "deploy", "scripts", "functions", "examples", "benchmarks", "make", "tests")


def anchors(page):
    titles = [title.content for opening, title in pairwise(tokens(page)) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(start, link):
    path, _, anchor = link.partition("#")
    target = (start.parent / path).resolve() if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    found = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    return [link for link in found if link and not link.startswith("https://")]


def test_links_lead_to_pages_and_headings():
    pages = (*PAGES, ROOT / "CHANGELOG.md")
    assert [(name_of(page), link) for page in pages for link in links(page) if not leads_somewhere(page, link)] == []


def test_another_page_links_to_each_page():
    linked = {(page.parent / link.partition("#")[0]).resolve() for page in PAGES for link in links(page)}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_messages_templates_and_comments_cite_pages_that_exist():
    files = [*ROOT.iterdir(), *(path for folder in CITING for path in (ROOT / folder).rglob("*"))]
    cited = {
        (name_of(path), link.decode())
        for path in files
        if path.is_file() and path.suffix != ".pyc"
        for link in re.findall(rb"\bdocs/[\w/-]+\.(?:md|png|svg)(?:#[\w-]+)?", path.read_bytes())
    }
    assert cited and {(path, link) for path, link in cited if not leads_somewhere(ROOT / "README.md", link)} == set()


def test_the_files_that_the_manual_names_exist():
    named = {text for page in PAGES for text in quoted(page) if re.fullmatch(rf"({'|'.join(CITING)})/[\w./-]+", text)}
    assert named and {path for path in named if not (ROOT / path).exists()} == set()


def test_the_modules_that_the_tour_of_the_code_names_exist():
    named = {text for text in quoted(ROOT / "docs/architecture.md") if text.endswith(".py")}
    assert named and {path for path in named if not (ROOT / "shared/m365index" / path).exists()} == set()
