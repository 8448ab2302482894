import sys

import click
import pytest

from cactus_edge.commands.options import FiniteRange, FrameRange


@pytest.mark.parametrize(
    ("text", "frames"), [("1-400", range(1, 401)), ("7-7", range(7, 8)), ("401-", range(401, sys.maxsize))]
)
def test_frame_ranges_include_both_ends(text, frames):
    assert FrameRange()(text) == frames


@pytest.mark.parametrize("text", ["", "400", "-400", "0-5", "9-3", "1-2-3", "a-b", "1-" + "9" * 30])
def test_bad_frame_ranges_are_refused(text):
    with pytest.raises(click.BadParameter):
        FrameRange()(text)


@pytest.mark.parametrize("text", ["nan", "inf", "-1"])
def test_numbers_must_be_finite_and_in_range(text):
    with pytest.raises(click.BadParameter):
        FiniteRange(0)(text)
