"""Which listings count as going round in a circle."""

import pytest

from m365index.graph.paging import MAX_REPEATED, Trails
from m365index.model.errors import EndlessError


def follow(channels):
    trails = Trails()
    for page, channel in enumerate(channels):
        trails.step(
            f"page {page}", [{"id": "1", "webUrl": f"https://teams.test/{channel}/1"}], f"page {page + 1}", "it"
        )


def test_messages_repeat_only_within_one_channel():
    follow(map(str, range(2 * MAX_REPEATED)))
    with pytest.raises(EndlessError, match="circle"):
        follow(["General"] * 2 * MAX_REPEATED)
