import numpy as np
import pytest

from cactus_edge.errors import CactusError
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import CODECS, VideoWriter


@pytest.mark.parametrize("suffix", CODECS)
def test_odd_sized_video_is_padded_and_plays_back(tmp_path, suffix, capfd):
    path = tmp_path / f"out{suffix}"
    with VideoWriter(path, 30000 / 1001, (33, 17)) as video:
        for _ in range(5):
            video.write(np.full((17, 33, 3), (200, 100, 50), np.uint8))
    with open_source(path) as source:
        assert (source.size, source.fps) == ((34, 18), pytest.approx(29.97, abs=0.01))
        colours = [frame.image.mean(axis=(0, 1)) for frame in source]
    assert np.array(colours) == pytest.approx(np.tile((200, 100, 50), (5, 1)), abs=8)
    assert capfd.readouterr().err == ""


def test_an_image_of_the_wrong_size_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="64x48"), VideoWriter(tmp_path / "out.mp4", 10, (64, 48)) as video:
        video.write(np.zeros((64, 48), np.uint8))
    assert not list(tmp_path.iterdir())


def test_a_size_that_the_codec_lacks_is_refused(tmp_path):
    with pytest.raises(CactusError, match="no encoder"), VideoWriter(tmp_path / "out.mp4", 10, (9000, 16)):
        pytest.fail("the block ran")
    assert not list(tmp_path.iterdir())
