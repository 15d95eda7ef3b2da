"""Checks of the app registration: its certificate, its sign-in and its grants."""

from datetime import UTC, datetime

from m365index.config.tenant import AuthSettings
from m365index.graph.certificates import RENEW, WARN_AHEAD, expiry_of
from m365index.graph.grants import NOTIFICATIONS, TEAM_JOINS, needed_roles
from m365index.model.clock import DAY
from m365index.operations.doctor.checks import Check
from m365index.operations.setup import UNSET_CLIENT, UNSET_TENANT
from m365index.pipeline.services import Services

_EXACT = (
    " For exact permissions, grant Sites.FullControl.All in its place, or Sites.Selected if you name your sites,"
    " on both Microsoft Graph and SharePoint."
)
_READS_FILES = ("Files.Read.All", "Files.ReadWrite.All")


def check_certificate(auth: AuthSettings, now: float) -> list[Check]:
    if (ends := expiry_of(auth)) is None:
        return []
    path, day = auth.certificate_path, f"{datetime.fromtimestamp(ends, UTC):%Y-%m-%d}"
    if ends <= now:
        return [Check("certificate", "fail", f"{path} expired on {day}. {RENEW}")]
    if ends - now < WARN_AHEAD:
        return [Check("certificate", "warning", f"{path} expires in {(ends - now) / DAY:.0f} days, on {day}. {RENEW}")]
    return [Check("certificate", "pass", f"Valid until {day}.")]


async def check_sign_in(services: Services) -> list[Check]:
    auth = services.settings.auth
    if auth.tenant == UNSET_TENANT or auth.client_id == UNSET_CLIENT:
        detail = "Set auth.tenant and auth.client_id to the values on the app registration's Overview page."
        return [Check("credentials", "fail", detail)]
    await services.graph.roles()
    way = "a client secret" if auth.client_secret else "a certificate" if auth.certificate_path else "managed identity"
    return [Check("credentials", "pass", f"Signed in to {auth.tenant} with {way}.")]


async def check_grants(services: Services) -> list[Check]:
    """Of Microsoft Graph. What SharePoint grants is tried site by site, and makes the access level."""
    settings, held = services.settings, await services.graph.roles()
    tenant_wide = any(name.startswith("Sites.") and name.endswith(".All") for name in held)
    by_site = "Sites.Selected" in held and not tenant_wide
    least, most = (
        [role for role in needed_roles(settings, level, by_site) if role.api == "graph"] for level in ("read", "full")
    )
    checks, stand_ins, used = [], set(), {role.name: role.why for role in (*most, *least)}
    if settings.webhook.url:
        used["Group.Read.All"] = "groups' members and owners, and notifications of their changes"
    for role in least:
        wider = (*role.wider, *(_READS_FILES if role.name == "Sites.Read.All" else ()))
        serving = [name for name in (role.name, *wider) if name in held]
        if not serving:
            fix = "Add it as an application permission of Microsoft Graph, and grant admin consent."
            fix += _EXACT * (role.name == "Sites.Read.All")
            checks.append(Check(f"grant {role.name}", "fail", f"Missing, and needed for {role.why}. {fix}"))
        elif serving[0] in used:
            checks.append(Check(f"grant {serving[0]}", "pass", f"For {used[serving[0]]}."))
        else:
            detail = f"{serving[0]} stands in for it, and allows more than we need. Replace it with {role.name}."
            checks.append(Check(f"grant {role.name}", "warning", detail))
            stand_ins.add(serving[0])
    for role in (*NOTIFICATIONS, TEAM_JOINS) if settings.webhook.url else ():
        if role in most and role.name not in held:
            detail = f"Missing. Microsoft asks for it for {role.why}; without it, they may only be polled."
            checks.append(Check(f"grant {role.name}", "warning", detail))
    if services.sources and (spare := sorted(held - used.keys() - stand_ins)):
        detail = f"No configured source needs {', '.join(spare)}. Remove what nothing else uses."
        checks.append(Check("spare grants", "warning", detail))
    return checks
