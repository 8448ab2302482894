import hashlib
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from cactus_edge import CactusError, Follower
from cactus_edge.gaze.boxes import MOST_TARGETS
from cactus_edge.media.sources import open_source
from cactus_training.clips import load_clip
from cactus_training.scores.overlap import upright_iou


def corners(box):
    return np.r_[box[:2], np.add(box[:2], box[2:])].astype(float)


def walk(count=60, start=40, pace=3):
    return [(start + pace * index, round(90 + 20 * np.sin(index / 8)), 30, 44) for index in range(count)]


def follow(frames, *boxes, **options):
    follower = Follower(**options)
    for box in boxes:
        follower.add(box)
    return [follower.update(frame) for frame in frames]


def least_overlap(run, boxes, row=0):
    return min(upright_iou(tracks.xyxy[row], corners(box)) for tracks, box in zip(run, boxes, strict=True))


@pytest.mark.parametrize("preset", ["edge", "paper"])
@pytest.mark.parametrize(
    "channels", [np.s_[...], np.s_[..., 1], np.s_[..., 1:2]], ids=["colour", "grey", "one channel"]
)
def test_follows_a_target(stage, preset, channels):
    boxes = walk()
    run = follow((stage(box)[channels] for box in boxes), boxes[0], preset=preset, fps=10)
    assert run[0].xyxy.tolist() == [corners(boxes[0]).tolist()]
    assert least_overlap(run, boxes) > 0.75
    assert all(tracks.seen.all() and 0.3 < tracks.confidence[0] <= 1 for tracks in run)
    assert np.mean([tracks.velocity[0, 0] for tracks in run[10:]]) == pytest.approx(30, abs=2)
    assert run[0].oriented.tolist() == [[55, 112, 44, 30, 90]]


@pytest.mark.parametrize("pace", [0, 2], ids=["held in the view", "crossing the view"])
def test_the_camera_may_pan(stage, pace):
    boxes = walk(pace=pace)
    run = follow((stage(box, camera=7 * index) for index, box in enumerate(boxes)), boxes[0])
    assert least_overlap(run, boxes) > 0.7
    assert np.mean([tracks.velocity[0, 0] for tracks in run[20:]]) == pytest.approx(25 * pace, abs=8)


def test_a_still_target_stays_put_while_another_thing_passes(stage):
    still = (150, 100, 30, 44)
    run = follow((stage(still, (100 + 2 * index, 125, 30, 44)) for index in range(120)), still)
    assert least_overlap(run, [still] * 120) > 0.7


@pytest.mark.parametrize("gain", [0.5, 1.4])
@pytest.mark.parametrize("pace", [0, 2])
def test_a_sudden_change_of_light_loses_nothing(stage, gain, pace):
    boxes = [(60 + pace * index, 100, 30, 44) for index in range(60)]
    frames = (cv2.convertScaleAbs(stage(box), alpha=gain if index > 30 else 1) for index, box in enumerate(boxes))
    run = follow(frames, boxes[0])
    assert least_overlap(run, boxes) > 0.8
    assert min(tracks.confidence[0] for tracks in run[20:]) > 0.7


def test_size_is_followed_except_by_the_paper(stage):
    boxes = [(40 + index, 60, 30 * 1.007**index, 44 * 1.007**index) for index in range(100)]
    edge, paper = (follow(map(stage, boxes), boxes[0], preset=preset)[-1] for preset in ("edge", "paper"))
    assert edge.oriented[0, 2:4] == pytest.approx([88, 60], rel=0.15)
    assert paper.oriented[0, 2:4].tolist() == [44, 30]


def test_a_change_of_look_is_followed(stage):
    boxes = walk(120, pace=2)
    frames = (
        (stage(box) * (1 - index / 120) + stage(None, box) * (index / 120)).astype(np.uint8)
        for index, box in enumerate(boxes)
    )
    run = follow(frames, boxes[0])
    assert least_overlap(run, boxes) > 0.6
    assert run[-1].seen.all()


def test_a_vanished_target_coasts_is_lost_and_is_found_elsewhere(stage):
    follower, paper, boxes = Follower(), Follower(preset="paper"), walk(30, pace=1)
    follower.add(boxes[0]), paper.add(boxes[0])
    for box in boxes:
        follower.update(stage(box)), paper.update(stage(box))
    assert follower.update(stage()).seen.tolist() == [False]
    assert follower.lost == []
    strangers = [follower.update(stage(None, (250 - index, 20, 30, 44))) for index in range(60)]
    assert not any(tracks.seen.any() for tracks in strangers)
    assert (len(strangers[-1]), follower.lost) == (0, [1])
    assert all(paper.update(stage()).seen.all() for _ in range(60))
    back = [(260 - index, 170, 30, 44) for index in range(10)]
    run = [follower.update(stage(box)) for box in back]
    assert least_overlap(run[5:], back[5:]) > 0.75
    assert (run[-1].tracker_id.tolist(), follower.lost) == ([1], [])


def test_targets_that_cross_keep_their_ids(stage):
    left, right = walk(70), [(x, y + 10, w, h) for x, y, w, h in walk(70, 250, -3)]
    run = follow(map(stage, left, right), left[0], right[0])
    assert least_overlap(run[-15:], left[-15:], 0) > 0.7
    assert least_overlap(run[-15:], right[-15:], 1) > 0.7


def test_ids_follow_the_order_of_adding_whenever_the_targets_start(stage):
    follower, early, late = Follower(), (40, 40, 30, 44), (200, 150, 30, 44)
    assert [follower.add(late, frame=3), follower.add(early)] == [1, 2]
    run = [follower.update(stage(early, late)) for _ in range(3)]
    assert [tracks.tracker_id.tolist() for tracks in run] == [[2], [2], [1, 2]]
    assert run[-1].xyxy[0].tolist() == corners(late).tolist()
    follower.remove(2), follower.remove(1)
    assert len(follower.update(stage())) == 0
    assert follower.add(early) == 3
    with pytest.raises(CactusError, match="no target 1"):
        follower.remove(1)


def test_timestamps_carry_a_fast_target_over_dropped_frames(stage):
    follower, boxes = Follower(), walk(40, 5, 7)
    follower.add(boxes[0])
    kept = [index for index in range(40) if index < 12 or index % 4 == 0]
    run = [follower.update(stage(boxes[index]), 1000 + index / 10) for index in kept]
    assert least_overlap(run, [boxes[index] for index in kept]) > 0.7
    assert run[-1].velocity[0, 0] == pytest.approx(70, rel=0.15)


def test_a_change_of_frame_size_scales_the_targets(stage):
    boxes = walk(20)
    frames = [stage(box) if index < 10 else stage(box).repeat(2, 0).repeat(2, 1) for index, box in enumerate(boxes)]
    assert least_overlap(follow(frames, boxes[0])[10:], 2 * np.array(boxes[10:])) > 0.7


def test_a_seed_fixes_the_search(stage):
    def gazes(seed):
        follower = Follower(seed=seed)
        follower.add(walk()[0])
        for box in walk(5):
            follower.update(stage(box))
        assert 5 <= follower.attention.eye["rounds"] <= 10
        return follower.attention.eye["scores"].tobytes()

    assert gazes(1) == gazes(1) != gazes(2)


def test_every_processor_gives_the_same_bytes(stage):
    """The digest was taken on x86-64, and on aarch64 under qemu. It changes with any change to the arithmetic."""
    boxes = [(40 + 3 * index, 90 + index % 3, 30, 44) for index in range(12)]
    frames = [stage(box if index != 8 else None, camera=3 * index) for index, box in enumerate(boxes)]
    digest = hashlib.sha256()
    for tracks in follow(frames, boxes[0], (300, 220, 24, 24)):
        digest.update(np.column_stack([tracks.xyxy, tracks.velocity, tracks.confidence]).tobytes())
    assert digest.hexdigest()[:16] == "8e5275538423b2a8"


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((10, 10, 0, 5), "empty"),
        ((10, 10, 5, -5), "empty"),
        ((10, 10, 5), "four numbers"),
        (None, "four numbers"),
        ("1234", "four numbers"),
        ((10, np.nan, 5, 5), "finite"),
        ((400, 10, 5, 5), "outside the 320x240 frame"),
        ((-1e30, 10, 2e30, 5), "outside the 320x240 frame"),
    ],
)
def test_a_bad_box_is_refused_and_harms_no_other(stage, box, message):
    follower = Follower()
    follower.add((40, 40, 30, 44))
    with pytest.raises(CactusError, match=message):
        follower.add(box)
        follower.update(stage())
    assert follower.update(stage()).tracker_id.tolist() == [1]


def test_other_bad_arguments_are_refused(stage):
    for options in ({"preset": "fast"}, {"fps": 0}, {"seed": -1}):
        with pytest.raises(CactusError, match=next(iter(options))):
            Follower(**options)
    follower = Follower()
    for _ in range(MOST_TARGETS):
        follower.add((0, 0, 2, 2))
    with pytest.raises(CactusError, match="at most 256"):
        follower.add((0, 0, 2, 2))
    with pytest.raises(CactusError, match="next frame is 1"):
        follower.add((0, 0, 2, 2), frame=0)
    for frame, message in ((None, "NumPy"), (stage() / 255, "uint8"), (stage()[:2, :2], "too small")):
        with pytest.raises(CactusError, match=message):
            follower.update(frame)


HARSH_FRAMES = """
import numpy as np
from cactus_edge import Follower
from cactus_edge.gaze.classifier import gazed_patches, region_properties

rng = np.random.default_rng(0)
for preset in ("edge", "paper"):
    for height, width, *channels in [(4, 4), (5, 301, 3), (97, 61), (130, 203, 3)]:
        shape, follower = (height, width, *channels), Follower(preset=preset)
        for x, y in np.ndindex(2, 2):
            for side_x, side_y in ((1, 1), (width / 3 + 1, height / 3 + 1), (2 * width, 2 * height)):
                follower.add((x * width - side_x / 2, y * height - side_y / 2, side_x, side_y))
        noise = rng.integers(0, 256, shape).repeat(9, 0).repeat(9, 1)[:height, :width]
        checks = np.indices(shape).sum(0) % 2 * 255
        moves = [np.roll(noise, rng.integers(-9, 10, 2), (0, 1)) for _ in range(20)]
        extremes = 0 * noise, checks, 255 - checks, 0 * noise + 255, np.eye(9)
        for index, frame in enumerate([noise, noise // 3, noise, *moves, *extremes]):
            tracks = follower.update(frame.astype(np.uint8), timestamp=index**3 / 100)
            assert (tracks.oriented[:, 2:4] > 0).all()
            patches = gazed_patches(follower.attention.minds, follower.attention.eye["count"])
            assert np.isfinite(region_properties(patches, index % 2)).all()
"""


def test_no_kernel_reads_out_of_bounds():
    result = subprocess.run(
        [sys.executable, "-c", HARSH_FRAMES],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("name", "least"), [("tud-stadtmitte", 0.42), ("flies-three", 0.45)])
def test_real_footage_stays_above_its_baseline(shared, name, least):
    clip, followers, overlaps = load_clip(shared / "data/clips" / name), {}, {}
    with open_source(clip.video) as source:
        for frame in source:
            here = clip.truth.select(clip.truth.frame == frame.number)
            for number, box in zip(here.id, here.xyxy, strict=True):
                if number not in followers and (box[:2] > 0).all() and (box[2:] < source.size).all():
                    followers[number], overlaps[number] = Follower(fps=source.fps), []
                    followers[number].add([*box[:2], *box[2:] - box[:2]])
                if number in followers:
                    overlaps[number].append(upright_iou(followers[number].update(frame.image).xyxy, box).sum())
    assert np.mean([np.mean(run) for run in overlaps.values()]) > least
