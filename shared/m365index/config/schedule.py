"""`[schedule]`: how often continuous running looks for what no notification announced."""

from typing import Self

from pydantic import Field, model_validator

from m365index.config.section import Section


class ScheduleSettings(Section):
    discover_minutes: float = Field(60, gt=0)
    """How often we look for new sites and teams."""
    directory_minutes: float = Field(5, gt=0)
    """How often we poll users and groups."""
    poll_minutes: float = Field(5, gt=0)
    """How often we poll a site's change log, or a container that changed lately."""
    subscribed_poll_minutes: float = Field(60, gt=0)
    """The same for a container whose notifications arrive."""
    quiet_poll_minutes: float = Field(360, gt=0)
    """The longest wait between polls. A container that last changed 8 hours ago waits a quarter of that, 2 hours."""
    full_crawl_hours: float = Field(24, gt=0)
    """How often each container is crawled."""
    night_hour_utc: int = Field(1, ge=0, le=23)
    """When the daily crawls begin."""
    audit_hours: float = Field(168, gt=0)
    """How often `status --repair` runs by itself."""
    poll_share: float = Field(0.25, gt=0)
    full_crawl_share: float = Field(0.5, gt=0)
    """The parts of the quota for polls and for scheduled crawls, 0.9 at most together. Work that does not fit waits."""

    @model_validator(mode="after")
    def _leaves_room_for_changes(self) -> Self:
        if self.poll_share + self.full_crawl_share > 0.9:
            raise ValueError("poll_share and full_crawl_share may add up to 0.9 at most: changes need the rest")
        return self
