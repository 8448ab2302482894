import numpy as np
from click.testing import CliRunner

from cactus_edge.capture.clips import _await_motion
from cactus_edge.cli import main
from cactus_edge.media.frames import Frame
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import VideoWriter


def record(source, folder, options):
    return CliRunner().invoke(
        main, ["record", str(source), "-o", str(folder), *options.split()], catch_exceptions=False
    )


def test_clips_are_spread_out_and_keep_the_rate(tmp_path, street_video):
    result = record(street_video, tmp_path / "clips", f"--clips 2 --seconds 1 --hours {7 / 3600}")
    clips = sorted((tmp_path / "clips").glob("*/video.mp4"))
    assert result.stdout.split() == list(map(str, clips)) and len(clips) == 2
    assert clips[1].stat().st_mtime - clips[0].stat().st_mtime > 2
    for clip in clips:
        with open_source(clip) as video:
            assert video.size == (640, 360) and 10 < video.fps < 16 and 8 <= len(list(video)) <= 16


def test_the_quota_holds_and_nothing_is_deleted_for_it(tmp_path, street_video):
    (tmp_path / "labelled.txt").write_bytes(bytes(5000))
    result = record(street_video, tmp_path, "--clips 1 --seconds 0.5 --quota-mb 0.01")
    assert result.exit_code == 1 and "quota" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["labelled.txt"]


def test_a_file_that_ends_is_not_waited_for_and_a_cut_one_is_reported(tmp_path):
    with VideoWriter(video := tmp_path / "a.mkv", 50, (64, 48)) as writer:
        for number in range(60):
            writer.write(np.full((48, 64), 200 * (number % 2), np.uint8))
    assert "Saved 1 of 24 clips" in record(video, tmp_path / "whole", "--seconds 0.5").stderr
    video.write_bytes(video.read_bytes()[:-20])
    result = record(video, tmp_path / "cut", "--clips 9 --seconds 0.5 --hours 0")
    assert result.exit_code == 1 and "cut short" in result.stderr and list(tmp_path.glob("cut/*/video.mp4"))


def test_the_output_must_be_a_folder(tmp_path, street_video):
    assert "names a folder" in record(street_video, tmp_path / "clip.mp4", "").stderr
    assert "is a file" in record(street_video, street_video, "").stderr


def test_clips_that_cannot_fit_the_hours_are_refused(tmp_path, street_video):
    assert "do not fit" in record(street_video, tmp_path, "--clips 100 --seconds 60 --hours 1").stderr


def test_a_clip_waits_for_motion_but_not_past_its_part_of_the_day():
    def frames():
        for number in range(1, 100):
            image = np.zeros((90, 160), np.uint8)
            image[40:50, number : number + 10] = 200 * (number >= 60)
            yield Frame(number, number / 10, image)

    assert _await_motion(frames(), latest=9)[0].number == 60
    assert _await_motion(frames(), latest=4)[0].number == 40
