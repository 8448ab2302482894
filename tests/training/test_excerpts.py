from itertools import takewhile

import numpy as np
import pytest

from cactus_training.clips import Clip
from cactus_training.excerpts import LONGEST_REEL, MOST_BYTES, SPARE, Footage, labelled_runs, plan_excerpts

FRAME_BYTES = 1.5 * 960 * 540


def planned(clips, length, every=1):
    clip = Clip("yard", None, None, None, None if every == 1 else np.arange(1, length + 1, every))
    footage = Footage(clip, labelled_runs(clip, None, 25), length, length, 0)
    excerpts, share = plan_excerpts([footage] * clips, FRAME_BYTES)
    within = [takewhile(lambda piece: piece.start <= length, pieces) for pieces in excerpts]
    return [[number for piece in pieces for number in piece if number <= length] for pieces in within], share


def test_footage_that_fits_is_all_read():
    assert planned(2, 700) == ([list(range(1, 701))] * 2, 1)


@pytest.mark.parametrize(("clips", "length", "every"), [(1, 5000, 1), (1, 2_000_000, 1), (3000, 60, 1), (500, 400, 20)])
def test_any_more_is_cut_to_fit_and_spread_over_it_all(clips, length, every):
    frames, share = planned(clips, length, every)
    kept = np.concatenate([np.array(own) + at * length for at, own in enumerate(frames)])
    assert 0.5 * MOST_BYTES < len(kept) * FRAME_BYTES < SPARE * MOST_BYTES + LONGEST_REEL * FRAME_BYTES
    assert kept.min() < 0.2 * clips * length and kept.max() > 0.8 * clips * length
    assert share == pytest.approx(len(kept) / (clips * length), rel=0.2)
