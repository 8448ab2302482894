import zipfile

import numpy as np
import pytest

from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import Options, RecordingWriter
from cactus_edge.media.sources import open_source


@pytest.mark.parametrize("frames", [range(1, 99), range(3, 5), range(5, 7), range(7, 8), range(10, 99)])
def test_any_part_of_a_recording_gives_the_same_pixels(frames, tmp_path):
    rng = np.random.default_rng(0)
    images = {n: rng.integers(0, 256, (9, 7) if n in (8, 9) else (9, 7, 3), np.uint8) for n in range(3, 13)}
    writer = RecordingWriter(path := tmp_path / "a.rec", key_interval=4)
    for number, image in images.items():
        writer.write(Frame(number, number / 10, image), 0)
    writer.close(1, 0, Options())
    with zipfile.ZipFile(path) as archive:
        assert [name for name in archive.namelist() if name.endswith("png")] == [f"{n}.png" for n in (3, 7, 8, 10, 11)]
    numbers = []
    with open_source(path, frames) as recording:
        for frame in recording:
            assert np.array_equal(frame.image, images[frame.number])
            frame.image[...] = 0  # it is the receiver's
            numbers.append(frame.number)
    assert numbers == [number for number in images if number in frames]
