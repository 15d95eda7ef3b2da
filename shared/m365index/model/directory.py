"""People, and who belongs to what."""

from m365index.model.records import Record


class Person(Record, kw_only=True):
    """The id is the Entra object id, in lower case."""

    table = "person"
    indexes = (("login",), ("listing",))

    login: str = ""
    """The UPN, in lower case."""
    mail: str = ""
    """In lower case."""
    name: str = ""
    enabled: bool = False
    guest: bool = False
    deleted: bool = False
    listing: int = 0
    times_shut_out: int = 0
    """Makes each sighting of a closed account a write, so that a stalled worker's older view loses by ETag."""

    @property
    def refusal(self) -> str:
        """What every interface says of an account that can find nothing; empty for any other."""
        state = "deleted" if self.deleted else "" if self.enabled else "disabled"
        return state and f"The account {self.login or self.id} is {state} in Entra ID, so it can find nothing."


class MailAddress(Record, kw_only=True):
    """Finds a person whose mail address is not their UPN, as a guest's never is. The id is the person's."""

    table = "mail_address"
    indexes = (("address",),)

    address: str = ""


class FormerName(Record, kw_only=True):
    """A UPN, the id, that has been seen without an account. A grant that gives only this name is no later holder's."""

    table = "former_name"

    holder: str = ""
    """The id of the person who gave it up; empty if we do not know of exactly one."""


class Group(Record, kw_only=True):
    """The id is the principal: an Entra group, a group's owners, a site group, site admins or a channel."""

    table = "roster"
    indexes = (("kind",), ("area",), ("listing",))

    kind: str
    name: str = ""
    area: str = ""
    deleted: bool = False
    listing: int = 0


class Membership(Record, kw_only=True):
    """The principal `id` belongs directly to the principal `partition`."""

    table = "membership"
    indexes = (("id",), ("listing",))

    listing: int = 0
    """The full listing of Entra's groups that it belongs to; 0 for a membership from elsewhere."""
    pending: bool = False
    """It grants nothing yet. See `Directory.confirm`."""


class DirectoryCursor(Record, kw_only=True):
    """Our place in the delta of `users` or of `groups`."""

    table = "directory_cursor"

    link: str = ""
    start: str = ""
    """The URL at which its listing began. A link carries on only the properties that this asked for."""
    listing: int = 0
    """Counts full listings. What a finished one did not stamp is removed."""
    sweep: bool = False
    """A full listing is under way."""
    plain: bool = False
    """It does without the delta, which went round in a circle."""
    flawed: bool = False
    """Since it began, a row could not be read."""
    listed_at: float = 0.0
    """When the last full listing began."""
    synced_at: float = 0.0
