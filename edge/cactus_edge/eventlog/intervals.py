"""Intervals that follow a time zone's wall clock."""

from datetime import datetime, timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

HOUR, DAY = 3600, 86400


def interval_edges(first: float, last: float, every: int, zone: tzinfo | None) -> NDArray[np.float64]:
    """The Unix times at which the clock shows a multiple of `every` seconds, from `first` or before to past `last`.

    No zone means this machine's. The hour that autumn repeats has its intervals twice, and the one that spring skips
    has none; an interval of over an hour is longer or shorter instead.
    """

    def exists(moment: datetime) -> bool:
        return datetime.fromtimestamp(moment.timestamp(), zone) == moment

    moment = datetime.fromtimestamp(first - DAY, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    found = set()
    while (early := moment.timestamp()) <= last + 2 * DAY:
        late = moment.replace(fold=1).timestamp()
        if early == late or exists(moment):
            found |= {early, late} if every <= HOUR else {early}
        elif exists(moment - timedelta(minutes=1)):  # the clock jumps at this very moment
            found.add(early)
        moment += timedelta(seconds=every)
    edges = np.array(sorted(found))
    return edges[np.searchsorted(edges, first, "right") - 1 : np.searchsorted(edges, last, "right") + 1]


def local_text(unix: float, zone: tzinfo | None) -> str:
    """ISO 8601 with the offset, which tells the two readings of a repeated hour apart."""
    return datetime.fromtimestamp(unix, zone).astimezone(zone).isoformat(timespec="seconds")
