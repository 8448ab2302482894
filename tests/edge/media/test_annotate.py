from dataclasses import replace

import numpy as np
import pytest

from cactus_edge.media.annotate import annotate

LABELS = ("car", "person")


@pytest.mark.parametrize("shape", [(120, 200), (120, 200, 3)])
def test_the_frame_is_copied_in_colour(tracks, no_tracks, shape):
    image = np.full(shape, 9, np.uint8)
    assert annotate(image, tracks, LABELS).shape == (120, 200, 3)
    assert (image == 9).all()
    assert (annotate(image, no_tracks, LABELS) == 9).all()


def test_ids_have_their_own_colours_and_coasted_boxes_only_corners(tracks):
    picture = annotate(np.zeros((120, 200), np.uint8), tracks, LABELS)
    seen_corner, seen_side, coasted_corner, coasted_side = picture[[90, 70, 93, 70], [60, 60, 151, 151]].tolist()
    assert seen_corner == seen_side != coasted_corner
    assert any(seen_corner) and any(coasted_corner) and not any(coasted_side)


def test_a_caption_stays_in_the_picture(tracks):
    above_and_right = replace(tracks, xyxy=np.array([[300.0, -90, 350, -40]] * 2))
    assert annotate(np.zeros((120, 200), np.uint8), above_and_right, LABELS)[:5, -5:].any()
