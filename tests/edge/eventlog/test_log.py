"""The log's writer, and `cactus events` on what it wrote."""

import collections
import csv
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.config import read_config
from cactus_edge.counting.events import Event
from cactus_edge.eventlog import schema
from cactus_edge.eventlog.writer import LogWriter, Watch, set_aside

RELEASED = Path(__file__).parents[2] / "released"
WATCH = Watch("street", (("gate", ("in", "out")),), ("car", '=1+1, "x"'), "km/h")
NOON = datetime.fromisoformat("2027-03-01T12:00Z").timestamp()


@pytest.fixture
def log(tmp_path):
    return tmp_path / "events.sqlite"


def crossing(uptime, speed=None, direction="in", label="car"):
    details = {"line": "gate", "direction": direction, "label": label, "speed": speed, "uptime": float(uptime)}
    return Event(type="crossing", camera="street", frame=1, **details)


def write(log, events, spans, offset=NOON, boot="first", watch=WATCH):
    with closing(LogWriter(log, boot)) as writer:
        writer.append(events, {(watch, start): end for start, end in spans}, offset, "run")


def events(log, options):
    return CliRunner().invoke(main, ["events", str(log), *options.split()], catch_exceptions=False)


def table(log, options):
    result = events(log, options if "--tz" in options else f"{options} --tz UTC")
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(result.stdout.splitlines()))


def column(log, name, options="--every 15m"):
    return [row[name] for row in table(log, f"{options} --direction in --class car")]


def test_sums_equal_those_made_the_slow_way(log):
    rng = np.random.default_rng(0)
    made = [
        crossing(rng.uniform(0, 7200), rng.choice([None, *rng.uniform(1, 60, 4).tolist()]), way, label)
        for way, label in zip(
            rng.choice(["in", "out"], 900).tolist(), rng.choice(WATCH.labels, 900).tolist(), strict=True
        )
    ]
    write(log, made[:400], [(0, 3000)])
    write(log, made[400:], [(0, 7199)])
    rows = table(log, "--every 15m")
    assert len(rows) == 8 * 4 and {row["class"] for row in rows} == {"car", '\'=1+1, "x"'}
    for row in rows:
        key = (
            (datetime.fromisoformat(row["start"]).timestamp() - NOON) // 900,
            row["direction"],
            row["class"].lstrip("'"),
        )
        speeds = [event.speed for event in made if (event.uptime // 900, event.direction, event.label) == key]
        expected = np.percentile([speed for speed in speeds if speed], (50, 85))
        assert int(row["count"]) == len(speeds)
        assert [float(row["median_speed"]), float(row["p85_speed"])] == pytest.approx(expected, abs=0.051)


def test_no_traffic_is_zero_and_an_outage_is_empty(log):
    write(log, [crossing(10), crossing(3200)], [(0, 1800), (3150, 3599)])
    assert column(log, "count") == ["1", "0", "", "1"]
    assert column(log, "observed") == ["1.000", "1.000", "0.000", "0.499"]
    assert column(log, "count", "--every 1d --since 2027-02-28 --until 2027-03-03") == ["", "2", ""]
    assert column(log, "count", "--every 1d --since 2027-04-01 --until 2027-04-02") == [""]


def test_a_class_is_observed_only_while_a_bundle_knows_it(log):
    write(log, [crossing(10, label="object")], [(0, 899)], watch=WATCH._replace(labels=("object",)))
    write(log, [], [(900, 1799)])
    assert column(log, "count", "--every 15m --since 2027-03-01T12:00") == ["", "0"]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/London", "2027-03-28", 23),
        ("Europe/London", "2027-10-31", 25),
        ("Australia/Lord_Howe", "2027-04-04", 24.5),
        ("America/Havana", "2027-03-14", 23),
        ("America/Havana", "2027-11-07", 25),
        ("Asia/Kathmandu", "2027-03-28", 24),
    ],
)
def test_sums_are_right_across_a_change_of_the_clocks(log, zone, day, hours):
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp()
    write(log, [crossing(second) for second in range(30, 3 * 86400, 300)], [(0, 3 * 86400)], midnight - 86400)
    rows = table(log, f"--every 15m --tz {zone} --direction in --class car")
    today = [row for row in rows if row["start"].startswith(day)]
    assert len({row["start"] for row in today}) == len(today) == 4 * hours
    assert {(row["count"], row["observed"]) for row in today} == {("3", "1.000")}
    assert [row["end"] for row in rows[:-1]] == [row["start"] for row in rows[1:]]
    assert column(log, "count", f"--every 1d --tz {zone}")[:2] == ["288", str(round(12 * hours))]


def test_a_clock_that_is_put_right_moves_its_own_boot_only(log):
    write(log, [crossing(100)], [(0, 900)])
    write(log, [crossing(100)], [(0, 200)], NOON - 5 * 86400 + 17, boot="second")
    write(log, [crossing(1000)], [(0, 1799)], NOON + 1800, boot="second")
    assert column(log, "count") == ["1", "", "1", "1"]
    assert [row["time"][11:19] for row in table(log, "")] == ["12:01:40", "12:31:40", "12:46:40"]


def test_sums_survive_pruning_by_age_and_by_quota(log):
    write(log, [crossing(second, 30.0) for second in range(40_000)], [(0, 40_000)])
    before = table(log, "--every 1h")
    with closing(LogWriter(log, "first")) as writer:
        writer.prune_older(NOON + 2000)
        assert json.loads(writer.after(0, 1)[0][1])["uptime"] == 2000 and log.stat().st_size > 5e6
        for _ in range(20):
            writer.append([Event(type="relit", camera="street", frame=1, uptime=4e4)] * 500, {}, NOON, "run")
            writer.prune_to(5e6)
        assert 2.5e6 < sum(path.stat().st_size for path in log.parent.iterdir()) <= 5e6
        assert writer.after(0, 1)[0][0] > 10_000 and writer.last_serial == 50_000
    assert table(log, "--every 1h") == before


def test_sums_that_alone_break_the_quota_go_with_their_spans(log):
    write(log, [crossing(second, 30.0) for second in range(0, 6 * 86400, 60)], [(0, 6 * 86400 - 1)], NOON - 43200)
    with closing(LogWriter(log, "first")) as writer:
        writer.prune_to(2.15e6)
        writer.append([], {(WATCH, 0): 6 * 86400 - 1}, NOON - 43200, "run")  # the span is still open
    counts = column(log, "count", "--every 1d --since 2027-03-01")
    assert (counts[0], counts[-1], set(counts)) == ("", "1440", {"", "1440"})


def test_a_log_in_a_read_only_folder_is_read_with_no_file_made_beside_it(log, monkeypatch):
    write(log, [crossing(10)], [(0, 200)])
    monkeypatch.setattr(schema.os, "access", lambda path, mode: False)  # root may write anywhere
    assert len(table(log, "")) == 1 and list(log.parent.iterdir()) == [log]


def test_listing_filters_and_formats(log, tmp_path):
    visit = Event(type="leave", camera="yard", frame=1, zone="a' OR ''='", dwell=2.5, uptime=50.0)
    write(log, [crossing(10, 31.5), crossing(100, direction="out"), visit], [(0, 200)])
    assert [row["direction"] for row in table(log, "--type crossing")] == ["in", "out"]
    assert [row["type"] for row in table(log, "--since 2027-03-01T12:00:30 --until 2027-03-01T12:01")] == ["leave"]
    assert len(table(log, "--camera yard --camera street")) == 3 and table(log, "--zone a'") == []
    events(log, f"--direction in --tz Asia/Tokyo -o {tmp_path}/e.jsonl")
    listed = json.loads((tmp_path / "e.jsonl").read_text())
    assert (listed["time"], listed["speed"]) == ("2027-03-01T21:00:10.000+09:00", 31.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--every 7m", "divides a day"),
        ("--every 0m", "divides a day"),
        ("--tz Europe", "not a time zone"),
        ("--tz ../../etc/passwd", "not a time zone"),
        ("--since yesterday", "not a time"),
        ("--since 1d --until 2d", "must be before"),
        ("--every 1h --line gaet", "the line 'gaet', only 'gate'"),
        ("--every 1m --since 1980-01-01", "narrow it"),
        ("--every 1h --json", "do not go with it"),
        ("-o events.xlsx", "must end in"),
    ],
)
def test_mistakes_are_named(log, options, cause):
    write(log, [crossing(10)], [(0, 200)])
    result = events(log, options)
    assert result.exit_code and cause in result.stderr and not result.stdout


def test_damage_anywhere_is_an_error_or_harmless_and_the_writer_notices(log, tmp_path):
    write(log, [crossing(second, 30.0) for second in range(0, 3000, 20)], [(0, 3000)])
    whole, rng, outcomes = log.read_bytes(), np.random.default_rng(0), collections.Counter()
    for start in rng.integers(0, len(whole) - 64, 150).tolist():
        log.write_bytes(whole[:start] + rng.bytes(64) + whole[start + 64 :])
        outcomes.update(events(log, options).exit_code for options in ("--every 15m", "--json"))
    assert set(outcomes) == {0, 1}
    log.write_bytes(damaged := whole[:-4096] + bytes(4096))
    with pytest.raises(sqlite3.DatabaseError) as raised:
        LogWriter(log, "first")
    (tmp_path / "events.damaged-1.sqlite").touch()
    assert schema.is_damage(raised.value) and set_aside(log) == tmp_path / "events.damaged-2.sqlite"
    assert (tmp_path / "events.damaged-2.sqlite").read_bytes() == damaged


def test_a_later_release_migrates_the_released_log_whole_or_not_at_all(log, monkeypatch):
    shutil.copy(RELEASED / "events-1.sqlite", log)
    before, released = table(log, "--every 1m"), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "DELETE FROM minutes; SELECT missing;"])
    with pytest.raises(sqlite3.OperationalError):
        LogWriter(log, "boot")
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "ALTER TABLE boots ADD COLUMN kernel TEXT;"])
    assert table(log, "--every 1m") == before
    LogWriter(log, "boot").close()
    assert table(log, "--every 1m") == before
    monkeypatch.undo()
    assert "upgrade cactus-edge" in events(log, "").stderr


def test_the_released_log_and_config_open(log):
    shutil.copy(RELEASED / "events-1.sqlite", log)
    [line] = read_config(RELEASED / "site-1.toml").layout("street").lines
    listed = collections.Counter(row["direction"] for row in table(log, "--type crossing"))
    summed = {row["direction"]: int(row["count"]) for row in table(log, "--every 1d")}
    assert summed == listed == dict(zip(line.direction_names, (2, 3), strict=True))
    write(log, [crossing(10)], [(0, 200)])
