"""The index as one person may see it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from m365index.model.documents import Query, Results
from m365index.model.passages import OutOfRangeError
from m365index.operations.principals import ReaderFilter, reader_filter
from m365index.operations.search import search, search_as
from m365index.pipeline.services import Services

if TYPE_CHECKING:
    from m365index.model.passages import DocumentText, Passage
    from m365index.operations.explain import Explanation


def _checked(query: Query, options: dict[str, Any]) -> Query:
    """Unchecked, `types="docx"` would ask for four types of one letter, and find nothing."""
    try:
        return msgspec.convert(msgspec.structs.asdict(msgspec.structs.replace(query, **options)), Query, strict=False)
    except msgspec.ValidationError as error:
        forms = "Filters take lists, as in types=['docx'], and times are seconds since 1970."
        raise OutOfRangeError(f"An option is not valid: {error}. {forms}") from None


class UserIndex:
    """It remembers no permissions, so it may be kept: each call finds out anew what the person may read."""

    def __init__(self, services: Services, user: str, actor: str = "") -> None:
        self._services = services
        self.user = user
        self._actor = actor

    async def search(self, query: str | Query, **options: Any) -> Results:
        """`options` are fields of `Query`, such as `limit` and `facets`."""
        asked = _checked(Query(text=query) if isinstance(query, str) else query, options)
        if self._actor:
            return await search_as(self._services, self.user, asked, actor=self._actor)
        return await search(self._services, self.user, asked)

    async def retrieve(self, question: str, limit: int = 8, **filters: Any) -> list[Passage]:
        """The passages that best answer a question. `filters` are fields of `Query`, such as `types` and `sites`."""
        from m365index.operations.retrieve import retrieve

        query = _checked(Query(text=question, limit=limit), filters)
        return await retrieve(self._services, self.user, query, actor=self._actor)

    async def read(self, id: str, part: int = 1) -> DocumentText:
        """Raises `NoSuchDocumentError` alike for a document that is absent and one that the person may not read."""
        from m365index.operations.retrieve import read

        return await read(self._services, self.user, id, part, actor=self._actor)

    async def filter(self) -> ReaderFilter:
        """For querying the engine directly. Ask again for each query."""
        return await reader_filter(self._services, self.user)

    async def explain(self, url: str, *, live: bool = False) -> Explanation:
        """Why the person does or does not find an item. It names the item and its readers: only for operators."""
        from m365index.operations.explain import explain

        return await explain(self._services, url, self.user, actor=self._actor or self.user, live=live)
