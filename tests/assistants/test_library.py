"""Options that a program passes to the library."""

import pytest

from m365index.library.index import Index
from m365index.model.passages import OutOfRangeError


def test_an_option_of_the_wrong_kind_is_refused_and_does_not_just_find_nothing(tenant, indexer):
    tenant.library("HR").file("budget.docx", "The budget is agreed.", readers=["ana"])
    indexer.sync()
    ana = Index(indexer.services).as_user(tenant.user("ana").upn)

    for types in (["docx"], {"DOCX"}, (".docx",)):
        assert indexer.run(ana.search("budget", types=types)).total == 1
    for option, value in {"types": "docx", "sites": "HR", "order": "date", "modified_from": "2025-01-01"}.items():
        for ask in (ana.search, ana.retrieve):
            with pytest.raises(OutOfRangeError, match=f"not valid.*{option}"):
                indexer.run(ask("budget", **{option: value}))
