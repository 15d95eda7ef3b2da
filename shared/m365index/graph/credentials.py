"""Tokens for the app."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import jwt
from azure.core.credentials import AccessToken
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError, ServiceRequestError, ServiceResponseError
from azure.identity.aio import CertificateCredential, ClientSecretCredential, ManagedIdentityCredential

from m365index.config.tenant import AuthSettings, GraphSettings
from m365index.graph.clouds import cloud_of
from m365index.model.errors import FatalError, UnavailableError

RENEW_EARLY = 120.0
RENEW_AGAIN_AFTER = 300.0
"""Seconds between two renewals for a 401 that names no expiry. Some sites answer 401 to every token."""

_WRONG_CLOCK = "Set this machine's clock right."
ADVICE = {
    "7000215": "Check auth.client_secret: it takes the secret's value, not its id.",
    "7000222": "The secret has expired. Create a new one and set auth.client_secret.",
    "700027": "Upload the certificate of auth.certificate_path to the app registration.",
    "700024": _WRONG_CLOCK,
    "700016": "Check auth.client_id and auth.tenant.",
    "500011": "Check graph.url and graph.cloud.",
    "90002": "Check auth.tenant.",
}


def proxy_url(settings: GraphSettings) -> str | None:
    if not settings.proxy or not settings.proxy_username:
        return settings.proxy
    password = settings.proxy_password.get_secret_value() if settings.proxy_password else ""
    return settings.proxy.replace("://", f"://{quote(settings.proxy_username, '')}:{quote(password, '')}@", 1)


def login_options(settings: GraphSettings) -> dict[str, Any]:
    """How any azure-identity credential reaches this cloud's login host."""
    options: dict[str, Any] = {
        "authority": cloud_of(settings).login,
        "disable_instance_discovery": bool(settings.login_url),
        "connection_timeout": settings.connect_timeout_seconds,
        "read_timeout": settings.read_timeout_seconds,
        "retry_total": 0,  # the client retries
    }
    if settings.ca_file:
        options["connection_verify"] = str(settings.ca_file)
    if proxy := proxy_url(settings):
        options["proxies"] = {"https": proxy}
    return options


def app_credential(auth: AuthSettings, graph: GraphSettings) -> AsyncTokenCredential:
    auth.require_credential()
    if auth.client_secret:
        secret = auth.client_secret.get_secret_value()
        return ClientSecretCredential(auth.tenant, auth.client_id, secret, **login_options(graph))
    if not auth.certificate_path:
        trust = str(graph.ca_file) if graph.ca_file else True
        return ManagedIdentityCredential(client_id=auth.client_id or None, connection_verify=trust, retry_total=0)
    password = auth.certificate_password.get_secret_value() if auth.certificate_password else None
    try:
        return CertificateCredential(
            auth.tenant, auth.client_id, str(auth.certificate_path), password=password, **login_options(graph)
        )
    except (OSError, ValueError, TypeError) as error:
        raise FatalError(
            f"Cannot use the certificate {auth.certificate_path}: {str(error).rstrip('.?')}. It must be a PEM or PFX"
            " file that holds the RSA private key too; set auth.certificate_password if it has one."
        ) from error


class Tokens:
    """One token for each host, fetched once however many calls wait for it."""

    def __init__(self, make_credential: Callable[[], AsyncTokenCredential], login: str) -> None:
        self._make_credential = make_credential
        self._login = login
        self._tokens: dict[str, AccessToken] = {}
        self._renewable_at: dict[str, float] = {}
        self._turn = asyncio.Lock()

    async def for_origin(self, origin: str) -> str:
        async with self._turn:
            token = self._tokens.get(origin)
            if token is None or token.expires_on - RENEW_EARLY < time.time():
                token = self._tokens[origin] = await self._fetch(origin)
            return token.token

    async def _fetch(self, origin: str) -> AccessToken:
        try:
            # A new credential has an empty cache, so a token that was refused is not handed back.
            async with self._make_credential() as credential:
                return await credential.get_token(f"{origin}/.default")
        except (ServiceRequestError, ServiceResponseError) as error:
            raise UnavailableError(
                f"Cannot reach {self._login}: {_first_line(error)}. Check the network, graph.login_url and graph.proxy."
            ) from error
        except AzureError as error:
            status = getattr(error, "status_code", None) or 0
            if status >= 500 or status == 429:
                raise UnavailableError(f"Cannot sign in: {self._login} answered {status}.") from error
            code = re.search(r"AADSTS(\d+)", str(error))
            advice = ADVICE.get(code[1] if code else "", "Check the [auth] section.")
            advice = _WRONG_CLOCK if "not yet valid" in str(error) else advice
            raise FatalError(f"Cannot sign in: {_first_line(error)}. {advice}") from error

    def forget(self, origin: str, token: str, *, expired: bool = True) -> None:
        """After a 401."""
        current = origin in self._tokens and self._tokens[origin].token == token
        if current and (expired or self._renewable_at.get(origin, 0.0) <= time.time()):
            del self._tokens[origin]
            self._renewable_at[origin] = time.time() + RENEW_AGAIN_AFTER

    async def roles(self, origin: str) -> frozenset[str]:
        """The application permissions that the token carries."""
        return frozenset((await self.claims(origin)).get("roles", ()))

    async def claims(self, origin: str) -> dict[str, Any]:
        """The service checks the signature; we only read."""
        try:
            return jwt.decode(await self.for_origin(origin), options={"verify_signature": False})
        except jwt.DecodeError:
            return {}


def _first_line(error: Exception) -> str:
    line = (str(error).splitlines() or [type(error).__name__])[0].partition(" Trace ID")[0].rstrip(". ")
    line = line.removeprefix("Microsoft Entra ID error '")  # Its closing quote follows the trace, which is cut off.
    return re.sub(r"://[^/@\s]*@", "://", line)  # a proxy's address holds its password
