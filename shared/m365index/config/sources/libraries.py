"""`type = "libraries"`."""

from typing import Literal

from m365index.config.sources.files import DriveSourceSettings


class LibrariesSettings(DriveSourceSettings):
    type: Literal["libraries"]
    onedrives: bool = False
    """For this type, OneDrives are left out unless you set it."""
    folders: bool = False
    """Make a document of each folder too."""
