"""Where permissions name someone whom the directory does not hold. SharePoint announces nothing when they turn up."""

from collections.abc import Iterable

from m365index.model.digests import digest
from m365index.model.records import Record
from m365index.storage.access_patterns import update_many
from m365index.storage.protocols import State


class Stranger(Record, kw_only=True):
    """The partition is the container's id."""

    table = "stranger"
    indexes = (("name",),)

    name: str
    """As `names_in` gives it."""
    scope: str = ""
    """The item's id."""


def names_in(unmapped: Iterable[str]) -> set[str]:
    """The UPN, or else the display name, of each grantee that may be a person."""
    return {name.rpartition("|")[2].lower() for name in unmapped if not name.startswith("c:")}


async def note_strangers(state: State, container_id: str, scope: str, unmapped: Iterable[str]) -> None:
    new = {digest(scope, name): name for name in names_in(unmapped)}

    def create(id: str) -> Stranger:
        return Stranger(partition=container_id, id=id, name=new[id], scope=scope)

    await update_many(state, Stranger, new, lambda _: None, partition=container_id, create=create)
