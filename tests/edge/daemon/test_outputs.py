"""The parts that bound what a long fault can cost: JSON Lines, held events and repeated warnings."""

import json
import logging
import os
import sqlite3
from contextlib import closing

import pytest

from cactus_edge.config import Log
from cactus_edge.counting.events import Event
from cactus_edge.daemon import journal, json_lines
from cactus_edge.daemon.warnings import QuietWarnings
from cactus_edge.eventlog.schema import read_log
from cactus_edge.eventlog.writer import LogWriter, Watch


def events(count):
    return [Event(type="relit", camera="yard", frame=number, uptime=1.0) for number in range(count)]


def test_json_lines_roll_over_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "LARGEST_FILE", 500)
    lines = json_lines.JsonLines(str(tmp_path / "e.jsonl"))
    lines.add(events(50))
    lines.finish()
    lines.run()
    kept = [json.loads(row)["frame"] for name in ("e.jsonl.1", "e.jsonl") for row in (tmp_path / name).open()]
    assert kept == list(range(kept[0], 50)) and 9 <= len(kept) <= 20 and len(list(tmp_path.iterdir())) == 2


def test_a_reader_who_never_reads_costs_bounded_memory_and_shows(tmp_path):
    os.mkfifo(tmp_path / "e.jsonl")
    lines = json_lines.JsonLines(str(tmp_path / "e.jsonl"))
    lines.start()
    lines.add(events(json_lines.MOST_WAITING + 100))
    assert lines.lost >= 99 and lines.fault


def test_time_whose_events_were_lost_is_not_called_observed(tmp_path, monkeypatch):
    def full(*arguments):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(journal, "MOST_HELD", 10)
    log, watch = journal.Journal(tmp_path / "log", Log(), "run", lambda events: None), Watch("yard", (), (), "")
    with monkeypatch.context() as failing:
        failing.setattr(LogWriter, "append", full)
        for event in events(15):
            log.add(event)
            log._flush()
    log.watched(watch, 0, journal.uptime())
    log.close()
    with read_log(tmp_path / "log") as database:
        assert database.execute("SELECT sum(end - start) FROM spans").fetchone()[0] < 1
    assert log.lost == 5 and log.fault is None


@pytest.mark.parametrize("harm", ["UPDATE progress SET open_tracks = '{'", "DROP TABLE minutes", None])
def test_a_log_that_is_harmed_or_deleted_begins_anew_without_claiming_the_past(tmp_path, harm):
    log, watch = journal.Journal(tmp_path / "log", Log(), "run", lambda events: None), Watch("yard", (), (), "")
    log.watched(watch, 0, journal.uptime())
    log._flush()
    if harm:
        log._drop_writer()
        with closing(sqlite3.connect(tmp_path / "log")) as database, database:
            database.execute(harm)
    else:
        for path in tmp_path.iterdir():
            path.unlink()
    log.add(Event(type="crossing", camera="yard", frame=1, line="gate", direction="in", label="car", uptime=1.0))
    log.close()
    with read_log(tmp_path / "log") as database:
        assert database.execute("SELECT sum(count) FROM minutes").fetchone() == (1,)
        assert database.execute("SELECT count(*) FROM spans WHERE end > start").fetchone() == (0,)
    assert (tmp_path / "log.damaged-1").exists() == bool(harm)


def test_warnings_are_not_repeated_and_cannot_flood():
    quiet = QuietWarnings()
    passed = [
        text for text in ["a", "a", "b", *map(str, range(500))] if quiet.filter(logging.makeLogRecord({"msg": text}))
    ]
    assert passed[:2] == ["a", "b"] and len(passed) == 100
