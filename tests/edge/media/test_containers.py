from hypothesis import given, settings
from hypothesis import strategies as st

from cactus_edge.media.containers import Ending, ending_of

MARKS = [b"\0\0\0\1ftyp", b"\0\0\0\x08moof", b"RIFF", b"FLV", b"OggS\0", b"GIF8", b"\x30\x26\xb2\x75", b"\xff" * 8]
MARKS += [b"\x1a\x45\xdf\xa3\x80", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", b"\0" * 8]


def test_any_bytes_get_a_verdict(tmp_path):
    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(MARKS), st.lists(st.sampled_from(MARKS) | st.binary(max_size=24), max_size=8))
    def check(mark, parts):
        (tmp_path / "a").write_bytes(b"".join([mark, *parts]))
        assert ending_of(tmp_path / "a") in Ending

    check()
