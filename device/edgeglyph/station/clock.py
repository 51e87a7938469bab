"""Time on a board without a battery, whose date may be wrong and may jump."""

import time
from datetime import datetime
from pathlib import Path

_SYNCHRONISED_MARK = Path("/run/systemd/timesync/synchronized")


class Clock:
    def steady_s(self) -> float:
        """For every duration."""
        return time.monotonic()

    def wall_s(self) -> float:
        """Only for people to read."""
        return time.time()

    def trusted(self) -> bool:
        """Whether a time server has set the date since the board started."""
        return _SYNCHRONISED_MARK.exists()


def local_time(wall_s: float) -> str:
    return datetime.fromtimestamp(wall_s).astimezone().isoformat(timespec="milliseconds")
