import numpy as np

from cactus_edge.media.buffers import BufferPool


def test_memory_returns_only_when_the_last_view_is_gone():
    pool = BufferPool(np.zeros((4, 6, 3), np.uint8))
    view = pool.take()[:2][..., 0]
    address = view.ctypes.data
    other = pool.take()
    assert not np.shares_memory(view, other)
    del view
    assert pool.take().ctypes.data == address
