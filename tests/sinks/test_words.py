"""Words as people type them, on every engine."""

import pytest

from m365index.model.documents import Query, Viewer
from tests.sinks.engines import BOARD, STAFF, document, engines, every_engine, our_own_indexes, titles

PROSE = {
    "en": "The {} is in the box, and it was there for a week.",
    "de": "Die {} ist nicht in der Kiste und auch nicht auf dem Tisch.",
    "fr": "Nous avons mis les {} dans la boîte pour vous et pour elle.",
    "es": "Las {} están en la caja para que los veas por la tarde.",
    "it": "Le {} sono nella scatola che non è della casa per ora.",
    "pt": "As {} não estão na caixa que foi para uma casa com ele.",
    "nl": "De {} zijn niet in het doosje van een man die er ook is.",
    "sv": "Våra {} är inte i lådan och det är för att jag har den.",
    "fi": "Se on {} ja hän ei ole nyt kun me olemme.",
    "pl": "Wszystkie {} są już w pudełku, które leży obok łóżka.",
}
FORMS = [
    ("en", "budget", "budgets"),
    ("en", "salary", "salaries"),
    ("en", "approved", "approving"),
    ("en", "organisation", "organizations"),
    ("en", "color", "colours"),
    ("de", "München", "Muenchen"),
    ("de", "Mueller", "Müller"),
    ("de", "Verträge", "Vertrag"),
    ("de", "Reisekostenabrechnung", "Abrechnung"),
    ("de", "Reisekostenabrechnung", "Abrechnungen"),
    ("de", "Reisekostenabrechnung", "Kosten"),
    ("de", "Urlaubsantrag", "Urlaub"),
    ("fr", "journaux", "journal"),
    ("fr", "entreprises", "l'entreprise"),
    ("es", "informaciones", "informacion"),
    ("it", "fatture", "fattura"),
    ("pt", "relatórios", "relatorio"),
    ("nl", "vergaderingen", "vergadering"),
    ("sv", "kunderna", "kunder"),
    ("fi", "talossa", "talon"),
    ("pl", "umowy", "umowa"),
    ("en", "договоры", "договора"),
    ("en", "経費精算の締め切りは金曜日です", "経費精算締め切り"),
    ("en", "申請書を提出した", "申請書提出する"),
    ("en", "报销的截止日期", "报销截止日期"),
    ("en", "휴가는 신청서로", "휴가를 신청서"),
    ("en", "E-mail", "email"),
    ("en", "onboarding", "on-boarding"),
    ("en", "22,000", "22000"),
    ("en", "31000", "31,000"),
    ("de", "47 500", "47500"),
    ("en", "53000", "53 000"),
    ("en", "1064000", "€1\u00a0064\u202f000"),
    ("en", "75000.", "75\u2009000"),
    ("en", "safety audits", "safety-audit"),
    ("en", "privacy notice", "privacy_notices"),
    ("en", "supplier categories", "SupplierCategory"),
    ("en", "Invoice2026001.pdf", "2026001"),
    ("en", "Q3_SalesReport.xlsx", "Q3 report"),
    ("en", "power point", "PowerPoint"),
    ("en", "FY26Plan", "fy26"),
    ("en", "Scan 0042", "scan 42"),
    ("en", "StaffList", "staff_list"),
    ("en", "U.S.A", "USA"),
    ("en", "licence", "license"),
    ("en", "サーバ", "サーバー"),
    ("fr", "travaux", "travail"),
    ("pt", "reuniões", "reunião"),
    ("en", "Cleo", "Cleo's"),
]


async def results(sink, text, **options):
    await sink.refresh()
    return await sink.search(Query(text=text, **options), Viewer([STAFF]))


@pytest.mark.long
@every_engine
async def test_a_word_is_found_in_its_other_forms_and_only_as_typed_in_quotes(sink):
    await sink.write([document(f"{word}.", PROSE[language].format(word)) for language, word, _ in FORMS])
    for _, word, typed in FORMS:
        assert await titles(sink, typed) == [f"{word}."], typed
        assert await titles(sink, f'"{typed}"') == [], typed


@our_own_indexes
async def test_a_decimal_is_found_with_or_without_its_separators(sink):
    await sink.write([document("a", "1,234.50"), document("b", "1234.50"), document("c", "1234.75")])
    assert sorted(await titles(sink, "1234.50")) == sorted(await titles(sink, "1,234.50")) == ["a", "b"]


@every_engine
async def test_a_name_without_any_text_is_found_in_other_forms_too(sink):
    names = {"Rechnungen": "Rechnung", "Policy": "policies", "Mietvertrag": "Vertrag", "Facturas": "factura"}
    await sink.write([document(name) for name in names])
    for name, typed in names.items():
        assert await titles(sink, typed) == await titles(sink, f"title:{typed}") == [name]


@every_engine
async def test_words_that_only_look_alike_stay_apart(sink):
    await sink.write([document("a", PROSE["en"].format("plan police important alpha1 beta22 22.5"))])
    for typed in ("planet", "policies", "port", "alpha22", "225"):
        assert await titles(sink, typed) == []


@every_engine
async def test_text_of_no_known_language_parts_the_same_words(sink):
    table = "".join(f"\n{number}\tx" for number in range(200))
    await sink.write([document(str(at), word + table) for at, word in enumerate(["police", "policy", "cities"])])
    await sink.write([document("Parts"), document("Kategorien")])
    expected = {"policies": ["1"], "policy": ["1"], "police": ["0"], "city": ["2"], "party": []}
    assert {typed: await titles(sink, typed) for typed in expected} == expected
    assert await titles(sink, "Kategorie") == ["Kategorien"]


@every_engine
async def test_joined_words_must_stand_together_and_spaced_numbers_need_not(sink):
    await sink.write([document("a", "The first part takes time. Room 12 has 100 seats."), document("b", "12,100")])
    assert await titles(sink, "part-time") == []
    assert sorted(await titles(sink, "12 100")) == ["a", "b"]


@every_engine
async def test_the_form_that_was_typed_ranks_first(sink):
    await sink.write([document("Budget", "budget " * 5), document("other", "Some words on budgets. " + "More. " * 50)])
    assert await titles(sink, "budgets") == ["other", "Budget"]
    assert await titles(sink, "budget") == ["Budget", "other"]


@every_engine
async def test_every_name_that_a_hit_shows_is_searched(sink):
    await sink.write(
        [
            document("Handbook", 'A 27" monitor', site="Finance", author="Cleo Park", path="Documents/Policies/2026"),
            document("Policies", 'monitor 27"'),
        ]
    )
    for text in ("finance handbook", "Cleo handbook", "policy handbook", "folder:policies", "folder:Policies/2026"):
        assert await titles(sink, text) == ["Handbook"]
    for text in ("folder:policy", "site:finances", "path:policies", "from:cleo", "FileName:handbook", "ext:docx cleo"):
        assert await titles(sink, text) == ["Handbook"], text
    assert len(await titles(sink, '27" monitor')) == len(await titles(sink, "handbook | title:policy")) == 2


@engines("embedded", "opensearch", "fess")
async def test_matches_are_marked_in_titles_and_in_other_forms(sink):
    await sink.write([document("Q3_SalesReport.xlsx", "Nothing. " * 200 + "All reports go by E-mail.")])
    (hit,) = (await results(sink, "q3 report email")).hits
    assert [hit.title[start:end] for start, end in hit.title_highlights] == ["Q3", "Report"]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == ["reports", "E-mail"]


@pytest.mark.long
@every_engine
async def test_typos_and_questions_lead_to_what_the_person_may_read_and_to_nothing_else(sink):
    await sink.write(
        [
            document("Handbook", "Filler. " * 100 + "The hotel budget covers Zürich and health care."),
            document("Hotels", "A hotel list.", author="Cleo"),
            document("Handbox", "What is the hotel budget? Zeppelin merger.", [BOARD]),
        ]
    )
    expected = {
        "handbok": "handbook",
        "hotle budgte type:docx": "hotel budget type:docx",
        "Zurch": "zürich",
        "hand book": "handbook",
        "healthcare": "health care",
        "What is the hotel budget?": "hotel budget",
        "budget/hotel": "budget hotel",
        "budget or list": "budget OR list",
        "hotel not list": "hotel NOT list",
        "hotel budg": "hotel budget",
        "author:cloe": "author:cleo",
        "zepp": None,
        "zepelin": None,
        "hotel mergr": None,
        "handbok type:pdf": None,
        "hotel": None,
    }
    assert {text: (await results(sink, text)).suggestion for text in expected} == expected
    for text, related in {
        "What is the hotel budget?": ["Handbook", "Hotels"],
        "hotel budget": ["Hotels"],
        "hotel budget -list": [],
        "handbok": ["Handbook"],
        "zeppelin merger": [],
    }.items():
        assert [hit.title for hit in (await results(sink, text)).related] == related, text
