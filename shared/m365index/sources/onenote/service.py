"""The calls to OneNote itself, made as the person who signed in."""

import asyncio

from m365index.graph import costs
from m365index.graph.client import Graph, OnDamage, leave_out, segment
from m365index.graph.delegated import SignIn
from m365index.model.containers import Container
from m365index.model.digests import plain_url
from m365index.model.errors import MissingError
from m365index.sources.onenote.entries import Note, Position

AT_ONCE = 5
"""OneNote's limit for one person."""
_PAGE = 100
_OF_PAGES = f"$select=id,title,createdDateTime,lastModifiedDateTime,links&$orderby=createdDateTime&$top={_PAGE}"


def roots_of(container: Container) -> list[str]:
    """A OneDrive's notebooks are its user's. Once that account is deleted, only their site leads to them."""
    owners = {"users": container.facts["user_id"], "sites": container.facts["site_id"]}
    return [f"/{kind}/{segment(id)}/onenote" for kind, id in owners.items() if id]


class Account:
    def __init__(self, sign_in: SignIn) -> None:
        self.sign_in = sign_in
        self.turns = asyncio.Semaphore(AT_ONCE)
        self._views: dict[Graph, Graph] = {}

    async def graph(self, graph: Graph) -> Graph:
        """At the priority of `graph`. Signs in first, so that a failure to spends none of the budget."""
        await self.sign_in.check()
        if graph not in self._views:
            self._views[graph] = graph.signed_in_as(self.sign_in.tokens)
        return self._views[graph]


class Notebooks:
    """Those of one library, for one round."""

    def __init__(self, graph: Graph, account: Account, container: Container) -> None:
        self._graph = graph
        self._account = account
        self._url = container.url
        self._root, *self._other_roots = roots_of(container)
        self._sections: dict[str, str] | None = None

    async def pages(self, guid: str, position: Position, on_damage: OnDamage) -> list[Note]:
        """A section's id is in practice its file's unique id. That is no promise, so its address comes next."""
        try:
            return await self._pages(f"1-{guid}", on_damage)
        except MissingError:
            return await self._pages(await self._section_id(position), on_damage)

    async def _pages(self, section_id: str, on_damage: OnDamage) -> list[Note]:
        url = f"{self._root}/sections/{segment(section_id)}/pages?{_OF_PAGES}"
        async with self._account.turns:
            found = await self._graph.all(url, Note, costs.ONENOTE, size=_PAGE, on_damage=on_damage)
        return list({page.id: page for page in found}.values())

    async def _section_id(self, position: Position) -> str:
        address = plain_url("/".join((self._url + position.folder, *position.groups, f"{position.section}.one")))
        if self._sections is None:
            self._sections = {one.address: one.id for one in await self._all_sections()}
        if address not in self._sections:
            raise MissingError("OneNote does not show the section to the account that is signed in", 404)
        return self._sections[address]

    async def _all_sections(self) -> list[Note]:
        """Of the whole site, since a section can be shared without its notebook."""
        try:
            async with self._account.turns:
                url = f"{self._root}/sections?$select=id,links&$top={_PAGE}"
                return await self._graph.all(url, Note, costs.ONENOTE, size=_PAGE, on_damage=leave_out)
        except MissingError:
            if not self._other_roots:
                raise
            self._root = self._other_roots.pop()
            return await self._all_sections()
