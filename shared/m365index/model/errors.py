"""Errors, typed by what the caller should do. Each message names the thing, the cause and the next step."""


class ConnectorError(Exception):
    """Anything we expect and can explain. The CLI prints it without a traceback."""


class FatalError(ConnectorError):
    """No work can succeed until an operator acts: bad configuration, credentials, grants or stored format."""


class LaterError(ConnectorError):
    """Nothing is wrong with the work itself: repeat it after `seconds`, using up no attempt."""

    def __init__(self, message: str, seconds: float = 5.0) -> None:
        super().__init__(message)
        self.seconds = seconds


class ThrottledError(LaterError):
    """The service or our own budget asks for a wait."""


class PausedError(LaterError):
    """An operator has paused bulk work."""


class SupersededError(LaterError):
    """This process has an older configuration or state than the one in force. Its work is left to other processes."""


class UnavailableError(LaterError):
    """The sink, the storage or the network is down."""


class IndexFullError(UnavailableError):
    """The index has no room for additions or updates. It may still take deletions."""


class ServiceError(ConnectorError):
    """Microsoft 365 answered one request with an error."""

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class RefusedError(ServiceError):
    """401, 403 or 423: the object exists and we may not read it."""


class MissingError(ServiceError):
    """404: the object does not exist."""


class ResyncError(ServiceError):
    """The change cursor is of no further use: list everything again."""


class EndlessError(ResyncError):
    """A listing's pages repeat themselves or never end."""


class MalformedError(ServiceError):
    """A reply is JSON, and not of the shape that we know. `code` says where."""


class OutOfReachError(RefusedError):
    """A refusal that no grant would end, and so no failure. `code` is the reason."""


class UnknownUserError(ConnectorError):
    """The directory holds nobody by that UPN, mail address or object id, or more than one."""
