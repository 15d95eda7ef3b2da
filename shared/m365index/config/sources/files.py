"""`type = "files"`."""

from typing import Literal

from pydantic import Field

from m365index.config.places import Account, PlaceName
from m365index.config.sources.base import Extension, SiteSourceSettings


class DriveSourceSettings(SiteSourceSettings):
    """Naming any of `sites`, `users`, `groups` and `drives` reads those alone."""

    users: tuple[Account, ...] | None = None
    groups: tuple[Account, ...] | None = None
    drives: tuple[PlaceName, ...] | None = None
    """Read only these people's OneDrives, these groups' libraries or these drives. `"*"` names all people or groups."""
    onedrives: bool = True
    team_sites: bool = True
    """Whether "every site" takes in OneDrives, and the other sites."""
    libraries: tuple[PlaceName, ...] = ()
    exclude_libraries: tuple[PlaceName, ...] = ()
    """Which libraries."""
    system_libraries: bool = False
    """Read the Style Library, form templates and the like."""


class FilesSettings(DriveSourceSettings):
    type: Literal["files"]
    folders: tuple[PlaceName, ...] = ()
    exclude_folders: tuple[PlaceName, ...] = ()
    """Paths or addresses. `*` stands for any text, as in `Archive/20*`."""
    extensions: tuple[Extension, ...] = ()
    exclude_extensions: tuple[Extension, ...] = ()
    mime_types: tuple[str, ...] = ()
    exclude_mime_types: tuple[str, ...] = ()
    """Which types, as in `pdf` and `image/*`."""
    min_bytes: int = Field(0, ge=0)
    max_bytes: int | None = Field(None, ge=0)
    """Files of other sizes are left out."""
    lookup_values: bool = False
    """Index lookup columns. Set it only if a file's readers can open what it looks up."""
