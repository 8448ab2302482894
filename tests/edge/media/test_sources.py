import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest

from cactus_edge.errors import CactusError
from cactus_edge.media.frames import EndedEarly
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import VideoWriter

LENGTH = 20


def make_video(path):
    """10 frames a second. Frame n has brightness 10 n, with a white corner at the top left."""
    with VideoWriter(path, 10, (64, 48)) as video:
        for number in range(1, LENGTH + 1):
            image = np.full((48, 64), 10 * number, np.uint8)
            image[:16, :16] = 255
            video.write(image)
    return path


def save_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def read(path, frames=None, fps=None):
    with open_source(path, frames, fps) as source:
        return list(source)


def shown(frame):
    return round(np.median(frame.image) / 10)


@pytest.fixture
def video(tmp_path):
    return make_video(tmp_path / "the café %d.mp4")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "séquence 1" / "img1"
    for number in range(1, LENGTH + 1):
        save_image(folder / f"Été {number - 1}.png", np.full((48, 64, 3), 10 * number, np.uint8))
    (folder / "._Été 0.png").write_text("metadata")
    (folder / "notes.txt").write_text("not an image")
    (folder.parent / "seqinfo.ini").write_text("[Sequence]\nimDir=img1\nframeRate=10\n")
    return folder


@pytest.fixture(params=["video", "folder"])
def path(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("frames", "numbers"),
    [(None, range(1, 21)), (range(1, 2), [1]), (range(9, 13), range(9, 13)), (range(18, sys.maxsize), [18, 19, 20])],
)
def test_frames_keep_their_numbers_and_times(path, frames, numbers, caplog):
    with open_source(path, frames) as source:
        assert (source.fps, source.size, source.count) == (10, (64, 48), len(numbers))
        found = list(source)
    assert [frame.number for frame in found] == [shown(frame) for frame in found] == list(numbers)
    assert [frame.seconds for frame in found] == pytest.approx([(number - 1) / 10 for number in numbers])
    assert not caplog.records


def test_a_given_rate_replaces_the_sources(path):
    assert [frame.seconds for frame in read(path, range(1, 4), fps=2)] == [0, 0.5, 1]


def test_a_range_beyond_the_end_is_refused(path):
    with pytest.raises(CactusError, match="ends at frame 20, before frame 21"):
        read(path, range(21, 30))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "no such video"),
        ("empty.mp4", b"", "is empty"),
        ("junk.mp4", b"junk" * 999, "cannot be decoded"),
        ("gt.txt", b"1,1,10,10,20,40,1,1,1\n" * 999, "cannot be decoded"),
    ],
    ids=["missing", "empty", "junk", "text"],
)
def test_a_bad_video_is_one_error_and_no_native_noise(tmp_path, capfd, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CactusError, match=cause):
        read(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_video_cut_short_is_reported(tmp_path):
    video = make_video(tmp_path / "cut.avi")
    data = video.read_bytes()
    video.write_bytes(data[: (data.index(b"movi") + data.index(b"idx1")) // 2])
    with pytest.raises(EndedEarly, match="cut short"):
        read(video)
    assert len(read(video, range(1, 4))) == 3


@pytest.fixture
def recode(video, needs):
    def recode(name, options):
        subprocess.run(
            [needs("ffmpeg"), "-v", "error", "-i", video, *options.split(), video.with_name(name)], check=True
        )
        return video.with_name(name)

    return recode


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c copy -movflags faststart"),
        ("a.mov", "-c copy"),
        ("a.mp4", "-c copy -movflags frag_keyframe+empty_moov"),
        ("a.mkv", "-c copy"),
        ("a.ts", "-c:v libx264"),
        ("a.m2ts", "-c:v libx264"),
        ("a.ogv", ""),
    ],
)
def test_a_cut_is_noticed_however_little_is_lost(recode, name, options):
    path = recode(name, options)
    data = path.read_bytes()
    path.write_bytes(data + b"a maker's trailer")
    assert len(read(path)) == LENGTH
    path.write_bytes(data[: (data.rindex(b"mfra") if b"mfra" in data else len(data)) - 20])
    with pytest.raises(CactusError, match="cut short"):
        read(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", ""),
        ("a.mkv", "-output_ts_offset 3600"),
        ("a.mkv", "-live 1"),
        ("a.mp4", "-movflags frag_keyframe+empty_moov"),
        ("a.ts", ""),
        ("a.flv", "-c:v libx264"),
        ("a.wmv", ""),
        ("a.ogv", ""),
    ],
)
def test_sound_that_outlasts_the_picture_is_not_taken_for_a_cut(recode, name, options, caplog):
    path = recode(name, f"-f lavfi -i sine=d=4:r=22050 {options}")
    assert len(read(path)) == LENGTH and not caplog.records
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    with pytest.raises(CactusError, match="cut short"):
        read(path)


def test_an_end_that_was_never_written_is_reported(recode):
    path = recode("a.mkv", "-c:v mjpeg -cluster_time_limit 100")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(EndedEarly, match="of its 20 frames"):
        read(path)


def test_a_cut_animation_is_reported(recode):
    path = recode("a.gif", "")
    assert len(read(path)) == LENGTH
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(EndedEarly, match="cut short"):
        read(path)


@pytest.mark.parametrize("name", ["a.h264", "a.mjpeg"])
def test_the_rate_of_a_bare_stream_is_announced_as_assumed(recode, name, caplog):
    assert len(read(recode(name, ""))) == LENGTH
    assert "assuming 25" in caplog.text


def test_a_change_of_size_keeps_the_first(recode):
    path = recode("a.ts", "-c:v libx264")
    path.write_bytes(path.read_bytes() + recode("b.ts", "-c:v libx264 -s 160x90").read_bytes())
    frames = read(path)
    assert [shown(frame) for frame in frames] == 2 * list(range(1, 21))
    assert {frame.image.shape for frame in frames} == {(48, 64, 3)}
    assert np.diff([frame.seconds for frame in frames]) == pytest.approx(0.1)


def test_deep_grey_that_cannot_be_stretched_is_announced(recode, caplog):
    assert len(read(recode("a.mkv", "-c:v ffv1 -pix_fmt gray12le"))) == LENGTH
    assert "top 8 bits" in caplog.text


def test_damage_in_the_middle_is_reported_and_skipped(video, caplog):
    start_of_frame = b"\x00\x00\x01\xb6"
    parts = video.read_bytes().split(start_of_frame)
    video.write_bytes(
        start_of_frame.join(parts[:6]) + bytes(4 + len(parts[6])) + start_of_frame.join([b"", *parts[7:]])
    )
    assert [frame.number for frame in read(video)] == [number for number in range(1, 21) if number != 6]
    assert "damaged near frame 6" in caplog.text


def test_a_phones_rotation_is_honoured(video):
    data = bytearray(video.read_bytes())
    quarter_turn_clockwise = (0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    struct.pack_into(">9i", data, data.index(b"tkhd") + 44, *quarter_turn_clockwise)
    video.write_bytes(data)
    with open_source(video) as source:
        assert source.size == (48, 64)
        assert next(iter(source)).image[:12, -12:].min() > 200


def test_a_variable_rate_keeps_its_timestamps(video):
    data = bytearray(video.read_bytes())
    table = data.index(b"stts") + 8
    _, _, ticks = struct.unpack_from(">3I", data, table)
    data[table : table + 12] = struct.pack(">5I", 2, 10, ticks // 2, 10, ticks * 3 // 2)
    for box in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts":
        length = data.index(box) - 4
        struct.pack_into(">I", data, length, struct.unpack_from(">I", data, length)[0] + 8)
    video.write_bytes(data)
    assert np.diff([frame.seconds for frame in read(video)]) == pytest.approx([0.05] * 10 + [0.15] * 9)


@pytest.mark.parametrize("kind", ["video", "folder"])
def test_sixteen_bits_get_one_fixed_stretch(tmp_path, kind):
    scene = np.tile(np.linspace(7000, 8000, 64).astype(np.uint16), (48, 1))
    hot = scene.copy()
    hot[:8] = 16000
    if kind == "video":
        path = tmp_path / "thermal.mkv"
        settings = [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
        writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), 10, (64, 48), settings)
        writer.write(scene)
        writer.write(hot)
        writer.release()
    else:
        path = tmp_path
        save_image(path / "1.tif", scene)
        save_image(path / "2.tif", hot)
    first, second = (frame.image for frame in read(path))
    assert (first.dtype, first.shape) == (np.uint8, (48, 64))
    assert np.ptp(first) > 180
    assert (second[:8] == 255).all() and (second[8:] == first[8:]).all()
    assert (read(path, range(2, 3))[0].image == second).all()


def test_a_sequence_folder_leads_to_its_images(folder):
    assert [shown(frame) for frame in read(folder.parent)] == list(range(1, 21))


def test_an_assumed_rate_is_announced(folder, caplog):
    (folder.parent / "seqinfo.ini").unlink()
    assert read(folder)[1].seconds == 1 / 25
    assert "assuming 25" in caplog.text


@pytest.mark.parametrize("text", ["junk", "[Sequence]\nframeRate=fast", "[Sequence]\nframeRate=nan"])
def test_a_malformed_seqinfo_is_refused(folder, text):
    (folder.parent / "seqinfo.ini").write_text(text)
    with pytest.raises(CactusError, match=r"seqinfo\.ini, line \d"):
        read(folder)


def test_a_seqinfo_may_have_quotes_comments_and_a_decimal_comma(folder):
    (folder.parent / "seqinfo.ini").write_text('[Sequence]\nimDir="img1"\nframeRate=2,5 ; half speed\n')
    assert read(folder.parent)[1].seconds == 0.4


def test_a_folder_without_images_is_refused(tmp_path):
    with pytest.raises(CactusError, match="holds no images"):
        read(tmp_path)


@pytest.mark.parametrize("content", [b"", b"junk"])
def test_a_bad_image_is_named(folder, content):
    (folder / "Été 5.png").write_bytes(content)
    with pytest.raises(EndedEarly, match=r"5\.png cannot be decoded"):
        read(folder)


def test_an_image_of_another_size_is_named(folder):
    save_image(folder / "Été 5.png", np.zeros((9, 7), np.uint8))
    with pytest.raises(EndedEarly, match=r"5\.png is 7x9"):
        read(folder)


def test_an_image_of_another_depth_is_named(folder):
    save_image(folder / "Été 5.png", np.zeros((48, 64), np.uint16))
    with pytest.raises(EndedEarly, match=r"5\.png holds uint16"):
        read(folder)


def test_a_video_past_the_largest_side_is_refused_as_it_opens(recode):
    with pytest.raises(CactusError, match=r"a\.mkv is 16386x2, and the limit"):
        read(recode("a.mkv", "-s 16386x2 -c:v ffv1"))


def test_real_footage_is_read_to_its_end(shared, caplog):
    assert [frame.number for frame in read(shared / "data/clips/thermal-birds/video.mp4")] == list(range(1, 320))
    assert not caplog.records
