import threading

import pytest

from cactus_edge.media.background import LONGEST_QUEUE, read_ahead, write_behind
from cactus_edge.media.frames import EndedEarly, Frame


class BreakingSource:
    def __init__(self, size):
        self.size, self.threads = size, []

    def __iter__(self):
        for number in range(1, 51):
            self.threads.append(threading.current_thread())
            yield Frame(number, 0.0, None)
        raise EndedEarly("cut")


def test_frames_come_in_order_before_the_sources_error():
    numbers = []
    with pytest.raises(EndedEarly), read_ahead(BreakingSource((64, 48))) as frames:
        numbers.extend(frame.number for frame in frames)
    assert numbers == list(range(1, 51))


@pytest.mark.parametrize(("size", "ahead"), [((64, 48), LONGEST_QUEUE), ((1920, 1080), 1), ((3840, 2160), 1)])
def test_the_decoder_stays_close_and_ends_with_the_block(size, ahead):
    source = BreakingSource(size)
    with read_ahead(source) as frames:
        next(frames)
    assert len(source.threads) == 1 + ahead
    assert not any(thread.is_alive() for thread in source.threads)


def test_writes_keep_their_order_and_the_last_ones_error_is_raised():
    inverses = []
    with pytest.raises(ZeroDivisionError), write_behind(lambda number: inverses.append(1 / number)) as write:
        for number in 1, 2, 4, 0:
            write(number)
    assert inverses == [1, 0.5, 0.25]
