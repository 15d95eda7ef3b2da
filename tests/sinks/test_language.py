"""One query language, the same on every engine."""

import random
import re
from datetime import UTC, datetime
from unicodedata import normalize

import pytest

from m365index.model.documents import Query, Viewer
from m365index.model.passages import OutOfRangeError
from m365index.sinks.language import values
from m365index.sinks.language.syntax import read
from tests.sinks.engines import BOARD, STAFF, document, every_engine, our_own_indexes, titles


def day(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.fixture
async def library(sink):
    await sink.write(
        [
            document("a", "annual budget review", site="Human Resources", author="Ana Silva", modified=day(2024, 3, 1)),
            document(
                "b", "budget for the annual party", type="pdf", site="Sales", author="Bo", modified=day(2025, 1, 1)
            ),
            document("c", "budgeting notes", type="xlsx", site="O'Neil, Sons | Co", virtual_hosts=("intranet",)),
            document("secret", "annual budget review secret", [BOARD], site="Sales", modified=day(2024, 3, 1)),
        ]
    )
    return sink


async def answers(sink, expected):
    return {text: "".join(sorted(await titles(sink, text))) for text in expected}


@pytest.mark.long
@every_engine
async def test_the_syntax(library):
    expected = {
        "*": "abc",
        "": "abc",
        "  ": "abc",
        "BUDGET": "abc",
        "annual party": "b",
        "party OR notes": "bc",
        "party or notes": "",
        "annual party OR review": "ab",
        "annual AND review": "a",
        "annual NOT review": "b",
        "NOT annual": "c",
        "annual AND NOT (review OR notes)": "b",
        "-(annual review)": "bc",
        "(annual review) OR type:xlsx": "ac",
        "party OR -annual": "bc",
        "((annual) party": "b",
        "annual) party": "b",
        "party OR": "b",
        "OR party": "b",
        "NOT": "",
        "filetype:pdf": "b",
        "type:word": "a",
        "type:spreadsheet,pdf": "bc",
        "author: ana": "a",
        "ana annual": "a",
        '"annual budget"': "a",
        "“annual budget”": "a",
        '"budget annual"': "",
        '"annual budget': "a",
        "budget -party": "ac",
        '-"annual budget"': "bc",
        "-budg*": "",
        "annual - party": "b",
        "!!!": "",
        "budg*": "abc",
        "budgeti*": "c",
        "udget*": "",
        '"budg*"': "",
        "annual-bud*": "ab",
        "type:PDF": "b",
        "type:.pdf type:xlsx": "bc",
        "Type:pdf,docx": "ab",
        "-type:pdf": "ac",
        "site:sales": "b",
        'site:"human resources"': "a",
        "-site:sales": "ac",
        "author:ana": "a",
        "author:sil*": "a",
        "title:a": "a",
        "title:budget": "",
        "sales": "b",
        "budget　review": "a",
        "after:2025": "b",
        "before:2025-01-01": "a",
        "after:2024-03 before:2024-3-2": "a",
        "-after:2025": "ac",
        "after:2024/12/31": "b",
        "before:2.3.2024": "a",
        "before:Yesterday": "ab",
        "after:last-week": "",
        "after: review": "",
        "after:9999 before:0001": "",
    }
    assert await answers(library, expected) == expected


@pytest.mark.parametrize(
    ("date", "start", "end"),
    [
        ("today", (2024, 3, 1), (2024, 3, 2)),
        ("yesterday", (2024, 2, 29), (2024, 3, 1)),
        ("7d", (2024, 2, 23), (2024, 2, 24)),
        ("2w", (2024, 2, 16), (2024, 2, 17)),
        ("this week", (2024, 2, 26), (2024, 3, 4)),
        ("last-week", (2024, 2, 19), (2024, 2, 26)),
        ("this_month", (2024, 3, 1), (2024, 4, 1)),
        ("LastMonth", (2024, 2, 1), (2024, 3, 1)),
        ("last year", (2023, 1, 1), (2024, 1, 1)),
        ("2024", (2024, 1, 1), (2025, 1, 1)),
        ("2023/12", (2023, 12, 1), (2024, 1, 1)),
    ],
)
def test_a_date_stands_for_a_span(date, start, end, monkeypatch):
    monkeypatch.setattr(values, "time", lambda: day(2024, 3, 1, 23, 59))
    assert values.span_of(date) == (day(*start), day(*end))


@pytest.mark.parametrize(
    "value", ["after:2024-13-45", "before:soon", "after: 03/04/2025", 'after:"next week"', "amount:>abc", "amount:1..x"]
)
def test_a_filter_that_cannot_be_read_is_refused_by_name(value):
    name, _, given = value.partition(":")
    with pytest.raises(OutOfRangeError, match=re.escape(f"{given.strip(chr(34) + ' ')!r} in the filter {name}. Give")):
        read(f"budget {value}", ["Amount"])


@our_own_indexes
async def test_a_number_is_found_in_short_and_in_full(sink):
    texts = {"a": "22,000 euros", "b": "22000", "c": "about $22K", "d": "22 000", "e": "1.5m", "f": "1,500,000"}
    await sink.write([document(name, text) for name, text in (texts | {"g": "22 and 1.5"}).items()])
    expected = {"22k": "abcd", "€22K": "abcd", "22000": "abcd", "22,000": "abcd", '"22k"': "c"}
    expected |= {"1.5M": "ef", "1500000": "ef", "1.500.000": "ef", "220.00": ""}
    assert await answers(sink, expected) == expected
    hits = (await sink.search(Query(text="22k"), Viewer([STAFF]))).hits
    assert hits[0].title == "c"
    assert {hit.snippet[slice(*hit.highlights[0])] for hit in hits} == {"22K", "22,000", "22000", "22 000"}


@every_engine
async def test_filters_beside_the_text(library):
    assert await titles(library, "annual", types=("PDF", "xlsx")) == ["b"]
    assert await titles(library, sites=("O'Neil, Sons | Co", "Sales")) == ["b", "c"]
    assert await titles(library, sites=("Human", "")) == []
    assert await titles(library, authors=("Ana Silva",)) == ["a"]
    assert await titles(library, modified_from=day(2025, 1, 1)) == ["b"]
    assert await titles(library, modified_before=day(2025, 1, 1)) == ["a"]
    assert await titles(library, virtual_host="intranet") == ["c"]
    assert await titles(library, "budg*", order="newest") == ["b", "a", "c"]


@every_engine
async def test_a_title_counts_more_than_text_and_a_boost_more_still(sink):
    await sink.write(
        [
            document("minutes", "roadmap roadmap roadmap", modified=2e9),
            document("roadmap for the coming years", "nothing else to say"),
            *(
                document(name, "travel policy", boost=boost)
                for name, boost in (("low", 0.2), ("high", 5), ("plain", 1))
            ),
        ]
    )
    assert await titles(sink, "roadmap") == ["roadmap for the coming years", "minutes"]
    assert await titles(sink, "travel") == ["high", "plain", "low"]


@every_engine
async def test_pages_and_facets(sink):
    await sink.write([document(f"n{number}", "same", type="pdf" if number % 3 else "txt") for number in range(25)])
    pages = [await titles(sink, "same", offset=offset, limit=10) for offset in (0, 10, 20, 30, 10**12)]
    assert [len(page) for page in pages] == [10, 10, 5, 0, 0]
    assert len({title for page in pages for title in page}) == 25

    found = await sink.search(Query(text="same", limit=0, facets=True), Viewer([STAFF]))
    assert (found.total, found.hits) == (25, [])
    assert found.facets == {"type": [("pdf", 16), ("txt", 9)], "site": [], "author": []}


@every_engine
async def test_a_snippet_is_plain_text_around_the_match(sink):
    await sink.write([document("menu", "Nothing here. " * 300 + "😀 <b>Crème</b> brûlée & more. " + "Or here. " * 300)])
    await sink.refresh()

    (hit,) = (await sink.search(Query(text="creme brul*"), Viewer([STAFF]))).hits
    assert "😀 <b>Crème</b> brûlée & more" in hit.snippet
    assert len(hit.snippet) <= 240
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["Crème", "brûlée"]

    (hit,) = (await sink.search(Query(text="menu"), Viewer([STAFF]))).hits
    assert (hit.snippet[:13], hit.highlights) == ("Nothing here.", [])


@every_engine
async def test_case_accents_and_east_asian_words(sink):
    texts = {
        "f": "Le CAFÉ de Zoë",
        "j": "東京都の予算案について",
        "k": "서울특별시의 예산을 검토",
        "z": "我们讨论了年度预算",
    }
    await sink.write([document(name, text) for name, text in texts.items()])
    expected = {"cafe zoe": "f", "Café": "f", "予算": "j", "東京都": "j", "京東": "", "预算": "z", "예산을": "k"}
    assert await answers(sink, expected) == expected


@our_own_indexes
async def test_spellings_that_differ_only_in_form(sink):
    texts = {
        "d": "Straße Søren Łódź İstanbul ﬁnance Acme™ co\u00adoperate",
        "e": "ΟΔΌΣ Ёлка مُحَمَّد हिन्दी भाषा",
        "m": normalize("NFD", "résumé ガイド 예산을"),
        "w": "ＡＢＣ１２３ ﾃﾞｰﾀ iPhone手机 งบประมาณประจำปี",
    }
    await sink.write([document(name, text) for name, text in texts.items()])
    expected = {
        **dict.fromkeys(("STRASSE", "soren", "lodz", "istanbul", "finance", "acme", "cooperate", "ŁÓD*"), "d"),
        **dict.fromkeys(("οδος", "елка", "محمد", "हिन्दी", "हिन्*"), "e"),
        **dict.fromkeys(("resume", "ガイド", "예산", normalize("NFD", "Résumé")), "m"),
        **dict.fromkeys(("abc123", "データ", "iphone", "手机", "手*", "ประมาณ", "ประจำ"), "w"),
        "カイト": "",
    }
    assert await answers(sink, expected) == expected


@our_own_indexes
async def test_a_file_is_found_by_its_name_its_stem_and_its_parts(sink):
    await sink.write([document("q3-report_final.docx"), document("final q3 report.docx")])
    for text in ("q3-report_final.docx", "Q3-Report_Final", "report_final", '"report final"'):
        assert await titles(sink, text) == ["q3-report_final.docx"]
    for text in ("q3", "report", "final", "docx", "q3-rep*"):
        assert len(await titles(sink, text)) == 2


@pytest.mark.long
@every_engine
async def test_no_query_fails_or_gets_around_the_filter(library):
    pieces = [
        *"\"'*-:()[]{}\\/^~?+!|&,.=<>% \n\0\ud800\u0301\u200d\ue000",
        *("OR", "AND", "NOT", "*:*", "readers:", "role:", BOARD, "') or true or ('", "secret", "budget", "東", "्", "ำ"),
        *("type:", "site:", "author:", "title:", "after: ", "2024", " -", " ", "ǅ", "½", "ﷺ", "𝐀"),
    ]
    seeded = random.Random(6)
    odd = ["".join(seeded.choices(pieces, k=seeded.randint(1, 8))) for _ in range(60)]
    long = ["a" * 100_000, "é" * 3000 + "*", "𐐀" * 999 + "*", "東" * 5000, "ﷺ" * 4000, "a-" * 3000]
    many = [" ".join(f"{sign}w{number}-x{number}*" for number in range(100)) for sign in ("", "-")]
    await library.refresh()
    for text in (*odd, *long, *many):
        for query in (
            Query(text=text, facets=True),
            Query(text="*", sites=(text[:2000],), types=(text[:2000], "docx")),
        ):
            found = await library.search(query, Viewer([STAFF]))
            assert found.total <= 3, text
            assert {hit.title for hit in found.hits} <= {"a", "b", "c"}, text
    extreme = Query(text="*", offset=-5, limit=10**9, modified_from=float("-inf"), modified_before=1e300)
    assert (await library.search(extreme, Viewer([STAFF]))).total == 2
