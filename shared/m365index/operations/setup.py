"""A first configuration, a certificate for it, and the steps that register the app."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from m365index.config import Settings, parse_settings
from m365index.config.embeddings import DEFAULT_MODEL
from m365index.extract.ocr.languages import folder_with
from m365index.graph.grants import needed_roles
from m365index.model.errors import FatalError
from m365index.operations.site_policies import WITH_A_SECRET, needs_policies

UNSET_TENANT = "your-tenant.invalid"
UNSET_CLIENT = "00000000-0000-0000-0000-000000000000"
CERTIFICATE_DAYS = 365
_PRIVATE, _PUBLIC = 0o600, 0o644
_OCR = """\
# OCR reads scans and pictures in the background. It costs about 3 CPU seconds a dense page, and a download for each
# picture. Delete this section to find them by name only.
[ocr]
languages = ["eng"]
"""
_EMBEDDINGS = f"""\
# With embeddings, `retrieve` also finds passages by their meaning, across languages. The model is a download of about
# 230 MB from Hugging Face, and runs here in the background: a CPU hour for about 20,000 pages. Delete this section to
# find passages by their words alone.
[embeddings]
model = "{DEFAULT_MODEL}"
"""
_API_NAMES = {"graph": "Microsoft Graph", "sharepoint": "SharePoint"}


class Wishes(msgspec.Struct, kw_only=True):
    tenant: str = UNSET_TENANT
    client_id: str = ""
    certificate: Path | None = None
    """Used if it exists, and made if not. With no other credential, one is made beside the configuration."""
    secret: bool = False
    managed_identity: bool = False
    sites: Sequence[str] = ()
    types: Sequence[str] = ("files",)


class Initialised(msgspec.Struct, kw_only=True):
    files: list[str]
    steps: list[str]


def initialise(path: Path, wishes: Wishes) -> Initialised:
    """Writes all of its files or none, and never over another."""
    if bool(wishes.certificate) + wishes.secret + wishes.managed_identity > 1:
        raise FatalError("Choose one of --certificate, --secret and --managed-identity.")
    if os.path.lexists(path):
        raise FatalError(f"{path} exists, and is left as it is. Edit it, or name another file with --config PATH.")
    folder = path.absolute().parent
    auth: dict[str, Any] = {"tenant": wishes.tenant.strip()}
    if wishes.client_id or not wishes.managed_identity:
        auth["client_id"] = wishes.client_id.strip() or UNSET_CLIENT
    sources = [
        {"name": kind, "type": kind} | ({"sites": list(wishes.sites)} if wishes.sites and kind != "teams" else {})
        for kind in dict.fromkeys(kind.lower() for kind in wishes.types)
    ]
    # The credential does not exist yet, so everything but that is checked.
    settings = parse_settings({"auth": auth | {"managed_identity": True}, "source": sources}, folder, "the options")
    files: dict[Path, tuple[bytes, int]] = {}
    if wishes.managed_identity:
        auth["managed_identity"] = True
        credential = "Use a managed identity: grant it the permissions below with infra/grant_roles.py."
    elif wishes.secret:
        credential = "Under Certificates & secrets, add a secret. Put its value in M365INDEX_AUTH__CLIENT_SECRET."
    else:
        key = (wishes.certificate or path.with_suffix(".pem")).absolute()
        auth["certificate_path"] = str(key.relative_to(folder) if key.is_relative_to(folder) else key)
        if not (wishes.certificate and key.is_file()):
            files = _certificate_files(key)
        credential = f"Under Certificates & secrets, upload {key.with_suffix('.cer') if files else 'its certificate'}."
    text = "\n".join(
        [
            tomli_w.dumps({"auth": auth}),
            *(f"[[source]]\n{tomli_w.dumps(source)}" for source in sources),
            _OCR,
            _EMBEDDINGS,
        ]
    )
    heading = "# The secret comes from M365INDEX_AUTH__CLIENT_SECRET.\n" * wishes.secret
    _create(files | {path: (f'{heading}data_dir = "data"\n\n{text}'.encode(errors="replace"), _PRIVATE)})
    return Initialised(files=[str(path), *map(str, files)], steps=_steps(path, settings, wishes, credential))


def make_certificate(key: Path) -> Initialised:
    """For renewing one."""
    _create(files := _certificate_files(key))
    steps = [f"Upload {key.with_suffix('.cer')} to the app registration.", f"Set auth.certificate_path to {key}."]
    return Initialised(files=list(map(str, files)), steps=steps)


def _certificate_files(path: Path) -> dict[Path, tuple[bytes, int]]:
    if path.suffix.lower() != ".pem":
        raise FatalError(f"There is no certificate at {path}. To have one made, give a name that ends in .pem.")
    key, now = rsa.generate_private_key(65537, 3072), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "m365index")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - timedelta(hours=1)).not_valid_after(now + timedelta(CERTIFICATE_DAYS))
    public = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {path: (private + public, _PRIVATE), path.with_suffix(".cer"): (public, _PUBLIC)}


def _create(files: Mapping[Path, tuple[bytes, int]]) -> None:
    made: list[Path] = []
    for path, (data, mode) in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                made.append(path)
                file.write(data)
        except OSError as error:
            for ours in made:
                ours.unlink()
            reuse = " To use that certificate, pass it as --certificate." * (path.suffix == ".pem" and path.exists())
            raise FatalError(f"Cannot create {path}: {error.strerror}. Nothing was written.{reuse}") from error


def _steps(path: Path, settings: Settings, wishes: Wishes, credential: str) -> list[str]:
    roles = needed_roles(settings, "full", site_by_site=bool(wishes.sites))
    grants = "".join(f"\n  {_API_NAMES[role.api]}: {role.name} ({role.why})" for role in roles)
    steps = [] if wishes.managed_identity else ["In the Entra admin centre, under App registrations, register an app."]
    steps += [credential, f"Give it these application permissions, and grant admin consent:{grants}"]
    if wishes.secret and needs_policies(settings):
        steps.append(f"As written, `sync` and `serve` will stop. {WITH_A_SECRET}")
    if wishes.sites:
        steps.append(
            "Grant it `fullcontrol` of each site, with the requests in docs/your-tenant.md#2-register-the-app."
        )
    if unset := [key for key, value in settings.auth if value in (UNSET_TENANT, UNSET_CLIENT)]:
        steps.append(f"In {path}, set {' and '.join(f'auth.{key}' for key in unset)} from the app's Overview page.")
    steps.append(
        f"Scans will be read by OCR, at about 3 CPU seconds a dense page. Delete [ocr] in {path} to save that."
    )
    steps.append(
        "Passages will be embedded, by a model of 230 MB from Hugging Face, at a CPU hour for about 20,000 pages."
        f" Delete [embeddings] in {path} to save that."
    )
    try:
        folder_with(["eng"])
    except FatalError as missing:
        steps.append(str(missing))
    command = "m365index" if path == Path("m365index.toml") else f"m365index --config {path}"
    if any(source.type == "onenote" for source in settings.source):
        steps.append(
            "OneNote is read as a person: allow public client flows, grant the delegated permission Notes.Read.All,"
            f" and run `{command} login` as an account that can open the notebooks."
        )
    return [*steps, f"Run `{command} doctor`, then `{command} sync --dry-run`, then `{command} sync`."]
