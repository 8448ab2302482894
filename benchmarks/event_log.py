"""The event log on a busy street: the bytes that it writes in a day, and the time to add up a month of it.

The events are made up, at a million crossings a month, each with a new, an update and an end.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import numpy as np

from cactus_edge.config import Log
from cactus_edge.counting.events import Event, time_text
from cactus_edge.eventlog.writer import LogWriter, Watch
from rig import CACTUS, verdict

DAY, MONTH, CROSSINGS = 86400, 31 * 86400, 1_000_000
OFFSET = 1803859200.0  # the start of March 2027, in which the clocks change
WATCH = Watch("street", (("gate", ("left", "right")),), ("car", "cyclist", "person"), "km/h")
RUN, BOOT = "0123456789ab", "0123456789abcdef" * 2


def traffic(seconds, count, kinds):
    rng = np.random.default_rng(0)
    columns = np.sort(rng.uniform(0, seconds, count)), rng.integers(0, 6, count), rng.uniform(3, 60, count).round(2)
    for track, (uptime, kind, speed) in enumerate(zip(*[column.tolist() for column in columns], strict=True)):
        shared = {"camera": "street", "frame": round(15 * uptime), "track": track, "label": WATCH.labels[kind // 2]}
        shared |= {"time": time_text(uptime + OFFSET), "uptime": round(uptime, 3), "position": (12.345, 6.789)}
        shared |= {"device": "raspberrypi-a1b2c3", "run": RUN, "boot": BOOT}
        crossing = {"line": "gate", "direction": ("left", "right")[kind % 2], "speed": speed, "speed_unit": "km/h"}
        for step, name in enumerate(kinds):
            details = crossing if name == "crossing" else {"box": (321, 187, 104, 52), "confidence": 0.97}
            yield Event(id=f"{RUN}-{len(kinds) * track + step}", type=name, **shared, **details)


def write(path, events, seconds, every):
    """As the daemon does: a batch at most once in `every` seconds, and one a minute when nothing happens."""
    events, batch, last = iter(events), [], 0
    event = next(events, None)
    with closing(LogWriter(path, BOOT)) as writer:
        for now in range(every, seconds + 1, every):
            while event and event.uptime <= now:
                batch.append(event)
                event = next(events, None)
            if batch or now - last >= 60:
                writer.append(batch, {(WATCH, 0.0): float(now)}, OFFSET, RUN)
                writer.prune_to(Log().quota_mb * 1e6)
                batch, last = [], now


def bytes_written():
    """What this process has given the disk to write, in whole blocks."""
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["write_bytes"])


@click.command(help=__doc__)
def main():
    passed = True
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:  # /tmp may be in memory
        for title, count in (("a busy street", CROSSINGS * DAY // MONTH // 12), ("an empty street", 0)):
            path, before = Path(name, f"{count}.sqlite"), bytes_written()
            write(
                path,
                traffic(DAY // 12, count, ("new", "update", "crossing", "end")),
                DAY // 12,
                int(Log().flush_seconds),
            )
            written, grown = 12 * (bytes_written() - before) / 1e6, 12 * path.stat().st_size / 1e6
            print(
                f"       {title}, from two hours of it: {written:.0f} MB written a day; the log grows by {grown:.0f} MB"
            )
        path, output = Path(name, "month.sqlite"), Path(name, "counts.csv")
        write(path, traffic(MONTH, CROSSINGS, ["crossing"]), MONTH, 3600)
        start = time.perf_counter()
        subprocess.run([*CACTUS, "events", path, "--every", "15m", "--tz", "Europe/London", "-o", output], check=True)
        seconds = time.perf_counter() - start
        rows = [line.split(",") for line in output.read_text().splitlines()[1:]]
        total = sum(int(row[6] or 0) for row in rows)
        passed &= verdict(
            seconds <= 5 and total == CROSSINGS, f"{total:,} crossings in {len(rows):,} rows: {seconds:.1f} s"
        )
    sys.exit(not passed)


if __name__ == "__main__":
    main()
