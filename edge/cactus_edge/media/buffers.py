"""Frame memory that is used again. Page faults on fresh arrays add a sixth to the cost of decoding 4K."""

import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

SPARES = 4


class BufferPool:
    """Arrays shaped like `model`. One's memory returns only when it and all its views are gone, so it can be kept."""

    def __init__(self, model: NDArray[Any]) -> None:
        self._shape, self._dtype, self._bytes = model.shape, model.dtype, model.nbytes
        self._spare: deque[bytearray] = deque(maxlen=SPARES)

    def take(self) -> NDArray[Any]:
        memory = self._spare.pop() if self._spare else bytearray(self._bytes)
        array: NDArray[Any] = np.ndarray(self._shape, self._dtype, memory)
        weakref.finalize(array, self._spare.append, memory)
        return array
