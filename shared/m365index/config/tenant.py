"""`[auth]`, `[graph]` and `[access]`: how we reach the tenant and how long we trust what it said."""

from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from m365index.config.section import ExistingFile, HttpsUrl, Section
from m365index.model.errors import FatalError


class AuthSettings(Section):
    """Set exactly one credential: a certificate, a secret or a managed identity."""

    tenant: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")]
    """The tenant's id or domain."""
    client_id: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    """The app registration's id, or that of a user-assigned managed identity."""
    client_secret: SecretStr | None = None
    """The secret's value. With a secret, SharePoint shows less, so prefer a certificate."""
    certificate_path: ExistingFile | None = None
    certificate_password: SecretStr | None = None
    """A PEM or PFX file that holds the private key, and its password."""
    managed_identity: bool = False
    """Sign in as the Azure host's identity."""
    offline: bool = False
    """Use no credential, as an operator of a deployment on Azure does."""

    @field_validator("tenant")
    @classmethod
    def _not_sharepoints(cls, tenant: str) -> str:
        if tenant.lower().endswith(".sharepoint.com"):
            raise ValueError("must be the tenant's id or domain, such as contoso.onmicrosoft.com, not SharePoint's")
        return tenant

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        given = [name for name in ("certificate_path", "client_secret", "managed_identity") if getattr(self, name)]
        if self.offline:
            if given:
                raise ValueError(f"offline and {given[0]} exclude each other")
            return self
        if len(given) != 1:
            found = " and ".join(given) or "none; a secret can come from M365INDEX_AUTH__CLIENT_SECRET"
            raise ValueError(f"set exactly one of certificate_path, client_secret and managed_identity (found {found})")
        if not self.client_id and not self.managed_identity:
            raise ValueError("client_id is missing")
        return self

    def require_credential(self) -> None:
        if self.offline:
            raise FatalError(
                "This needs Microsoft 365, and auth.offline says that only the deployment's crawler reads it. Use "
                "`m365index crawl` or `retry` to ask the crawler, or give [auth] a certificate in place of offline."
            )


class GraphSettings(Section):
    cloud: Literal["global", "usgov", "dod", "china"] = "global"
    """Or `usgov`, `dod` or `china`."""
    url: HttpsUrl | None = None
    login_url: HttpsUrl | None = None
    """Other hosts for Graph and SharePoint, and for sign-in."""
    ca_file: ExistingFile | None = None
    """Certificate authorities to trust in place of the system's."""
    resource_units_per_minute: int = Field(1250, ge=20)
    resource_units_per_day: int = Field(1_200_000, ge=100)
    """The quota. The defaults fit 1,000 licences. Microsoft allows twice as much up to 5,000 licences, three times up
    to 15,000, four times up to 50,000, and five times beyond."""
    proxy: str | None = Field(None, pattern=r"^https?://\S+$")
    proxy_username: str | None = None
    proxy_password: SecretStr | None = None
    """An HTTP proxy for every call to Microsoft."""
    connect_timeout_seconds: float = Field(10, gt=0)
    read_timeout_seconds: float = Field(100, gt=0)
    """How long one call may wait."""
    retries: int = Field(3, ge=0)
    """How often a call is repeated after a server error or a broken reply."""
    max_connections: int = Field(160, ge=1)
    """How many downloads may run at a time."""


class AccessSettings(Section):
    max_age_days: float = Field(7, gt=0)
    """Permissions and memberships that could not be read for this long no longer let anyone find anything."""
    grace_days: float = Field(3, ge=0)
    """How long a hidden item's text is kept, so that it can return without a download."""
    unreadable_site_policies: Literal["withhold", "index"] = "withhold"
    """What to do with a site whose policies cannot be read. Set `"index"` only if no such site is restricted or behind
    an information barrier."""
    organization_links: bool = False
    """Let all staff find what has a link for the organisation or for anyone."""
