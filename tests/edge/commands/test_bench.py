import json

from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.stages import NAMES


def test_bench_times_each_stage_with_no_video():
    result = json.loads(CliRunner().invoke(main, ["bench", "--json"]).stdout)
    assert result["frames"] == 300 and result["objects"] > 1
    assert all(result["stages_ms"][name] for name in NAMES)


def test_bench_does_not_ignore_an_option():
    assert "need a VIDEO" in CliRunner().invoke(main, ["bench", "--frames", "1-5"]).stderr


def test_bench_takes_a_video(pets):
    result = CliRunner().invoke(main, ["bench", str(pets / "video.mp4"), "--frames", "1-20"])
    assert "frames a second over 20 frames" in result.stdout and "draw features" in result.stdout
