import sys

from cactus_edge import progress as module
from cactus_edge.progress import progress, say


def test_a_short_job_adds_nothing_to_a_log(capsys):
    assert list(progress(range(3), "Tracking")) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")


def test_a_long_job_logs_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(module, "LOG_INTERVAL", 0)
    list(progress(range(3), "Tracking"))
    log = capsys.readouterr().err
    assert "\r" not in log
    assert log.splitlines()[-1].startswith("Tracking: 100% 3/3")


def test_a_message_in_a_log_does_not_repeat_the_progress(capsys, monkeypatch):
    monkeypatch.setattr(module, "LOG_INTERVAL", 0)
    with progress(None, "Tracking", 3):
        capsys.readouterr()
        say("Warning: late")
        assert capsys.readouterr().err == "Warning: late\n"


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    list(progress(range(3), "Tracking"))
    assert capsys.readouterr().err.startswith("\rTracking")
