"""What the pipeline needs of storage. Every method raises `UnavailableError` when its store is down."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

from m365index.model.messages import Message, Queue
from m365index.model.records import Record
from m365index.model.texts import StoredText

R = TypeVar("R", bound=Record)
Condition = tuple[str, Literal["=", "!=", "<", "<=", ">", ">=", "in"], Any]
"""`partition`, `id` or an indexed attribute; an operator; a value, or for `in` any number of values."""
Key = tuple[str, str]
"""A record's partition and id."""


class Edition(Protocol):
    """The records of one kind, at one moment."""

    async def written_since(self, earlier: "Edition") -> set[Key] | None:
        """What any process has saved or deleted between the two, and perhaps since. `None` if that is forgotten."""


class State(Protocol):
    """Records with optimistic concurrency. Reads see every write that has returned. Keys may hold any character."""

    async def get_many(self, kind: type[R], partition: str, ids: Collection[str]) -> dict[str, R]:
        """Those that exist, by id."""

    async def find(
        self, kind: type[R], *where: Condition, order_by: str = "", descending: bool = False, limit: int | None = None
    ) -> list[R]:
        """Records that meet every condition."""

    async def count(self, kind: type[Record], *where: Condition) -> int: ...

    async def edition(self, kind: type[Record]) -> Edition | None:
        """`None` if the store keeps no track of writes."""

    async def require_sound(self, *, search: bool = False) -> None:
        """Raises once any process has met damage, which may have kept a revocation from being recorded.

        `search` reads the whole store for damage that gives wrong answers and no error.
        """

    async def save(self, records: Sequence[R]) -> list[R]:
        """Writes each record whose ETag still matches, or that is new and absent, and gives it its new ETag.

        Returns those that lost to another writer. The records are of one kind, and need not be written atomically.
        """

    async def delete(self, records: Sequence[R]) -> list[R]:
        """Removes each record whose ETag still matches. Returns those that changed; an absent one counts as removed."""

    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Delivery:
    queue: Queue
    body: bytes
    deliveries: int
    """1 the first time."""
    receipt: Any


class Queues(Protocol):
    """At least once, in no promised order."""

    async def send(self, queue: Queue, messages: Sequence[Message], delay: float = 0.0) -> None: ...

    async def receive(self, queue: Queue, limit: int, hide_for: float) -> list[Delivery]:
        """Up to `limit` messages, without waiting. Each comes again after `hide_for` seconds unless finished."""

    async def finish(self, delivery: Delivery) -> None: ...

    async def postpone(self, delivery: Delivery, seconds: float) -> None:
        """Lets a received message come again after `seconds`."""

    async def depth(self, queue: Queue) -> int:
        """Waiting, delayed and in-flight messages."""

    async def close(self) -> None: ...


class Texts(Protocol):
    """Extracted text by document id, in the format of `storage.text_format`."""

    async def put(self, texts: Mapping[str, StoredText]) -> None: ...

    async def get_many(self, ids: Collection[str]) -> dict[str, StoredText]: ...

    async def delete(self, ids: Collection[str]) -> None: ...

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Storage:
    state: State
    queues: Queues
    texts: Texts

    async def close(self) -> None:
        for part in (self.queues, self.texts, self.state):
            await part.close()
