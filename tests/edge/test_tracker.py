from unittest import mock

import numpy as np
import pytest

from cactus_edge import CactusError, Tracker
from cactus_edge.replay import state_fingerprint
from cactus_sim.scenes import Role, crowd, scripted

WALK = scripted(0, [Role([(0.3, 20, 120), (7.3, 300, 120)], 30)], seconds=6)


def last_tracks(tracker, frames):
    return [tracker.update(*frame) for frame in frames][-1]


def test_tracks_are_in_the_frames_pixels_and_seconds():
    tracker = Tracker()
    tracks = last_tracks(tracker, WALK.timed())
    assert (tracks.tracker_id.tolist(), tracker.labels[tracks.class_id[0]], tracks.seen[0]) == ([1], "object", True)
    assert tracks.xyxy[0] == pytest.approx(list(WALK)[-1].xyxy[0], abs=9)
    assert tracks.velocity[0] == pytest.approx([40, 0], abs=5)
    assert abs(tracks.oriented[0, 4]) > 70 and tracks.oriented[0, 2] > tracks.oriented[0, 3]
    assert tracker.live_ids == {1}


@pytest.mark.parametrize(
    "form",
    [
        lambda image: image[..., 1],
        lambda image: image[..., 1:2],
        lambda image: image[..., ::-1],
        lambda image: np.asfortranarray(image),
        lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
        lambda image: image[:239, :317],
    ],
)
def test_frames_may_be_grey_strided_read_only_or_odd(form):
    assert len(last_tracks(Tracker(fps=10), ((form(image),) for image, _ in WALK.timed()))) == 1


def test_a_track_survives_a_change_of_resolution():
    frames = ((image.repeat(3, 0).repeat(3, 1) if time > 3 else image, time) for image, time in WALK.timed())
    tracks = last_tracks(Tracker(), frames)
    assert tracks.tracker_id.tolist() == [1]
    assert tracks.xyxy[0] == pytest.approx(3 * list(WALK)[-1].xyxy[0], abs=24)


def test_a_change_of_resolution_that_is_interrupted_is_made_again():
    tracker, small = Tracker(), np.zeros((64, 64), np.uint8)
    tracker.update(np.zeros((240, 320), np.uint8))
    with mock.patch("cactus_edge.engine.hand_over", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        tracker.update(small)
    tracker.update(small)
    assert (tracker.engine.facts["width"], tracker.engine.facts["frames"]) == (64, 1)


def test_resizing_ahead_changes_nothing_even_as_the_scale_does():
    frames = [image.repeat(2, 0).repeat(2, 1)[:, :600].copy() for image, _ in WALK.timed()]
    frames += [image for image, _ in WALK.timed()]
    plain, early, made = Tracker(fps=10), Tracker(fps=10), 0
    for frame, later in zip(frames, frames[3:], strict=False):
        early.resize_ahead(later)
        made += bool(early._ahead)
        if early.engine and early.engine.facts["frames"] == 30:
            for tracker in plain, early:
                tracker._scale._hint, tracker._scale.changed = 70, True
        plain.update(frame), early.update(frame)
        assert state_fingerprint(early) == state_fingerprint(plain)
    assert made > 50 and len(early._ahead) <= 3


def test_a_clock_that_steps_harms_no_track():
    frames = ((image, time + (1e9 if 2 < time < 4 else 0)) for image, time in WALK.timed())
    assert last_tracks(Tracker(fps=10), frames).tracker_id.tolist() == [1]


def test_threads_change_nothing():
    frames, trackers = list(crowd(0, 60, 3).timed()), (Tracker(), Tracker(threads=3))
    assert min(len(last_tracks(tracker, frames)) for tracker in trackers) > 30
    assert state_fingerprint(trackers[0]) == state_fingerprint(trackers[1])


def test_the_state_is_integer_and_never_grows():
    tracker = Tracker()
    tracker.update(next(WALK.timed())[0])
    before = [(id(array), array.nbytes) for part in tracker.engine.state for array in part]
    last_tracks(tracker, WALK.timed())
    arrays = [array for part in tracker.engine.state for array in part]
    assert [(id(array), array.nbytes) for array in arrays] == before
    assert {array.dtype[0].kind if array.dtype.names else array.dtype.kind for array in arrays} == {"i", "u"}


def test_the_built_in_bundle_passes_its_self_test():
    """If this fails, the arithmetic has changed: export the bundle again, and raise ARITHMETIC after a release."""
    assert Tracker().warm_up() is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Tracker(fps=0), "fps must be"),
        (lambda: Tracker(max_objects=500), "max_objects must be from 1 to 127"),
        (lambda: Tracker("no-such.cactus"), "cannot read the bundle"),
        (lambda: Tracker(__file__), "is damaged, or is not a bundle"),
        (lambda: Tracker().update(None), "not NoneType"),
        (lambda: Tracker().update(np.zeros((9, 9), float)), "must be uint8"),
        (lambda: Tracker().update(np.zeros((9, 9, 4), np.uint8)), "grey or BGR"),
        (lambda: Tracker().update(np.zeros((0, 9), np.uint8)), "sides must be"),
        (lambda: Tracker().update(np.zeros((9, 9), np.uint8), float("nan")), "timestamp must be"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(CactusError, match=cause):
        call()
