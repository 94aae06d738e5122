"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class GrowingArray:
    """It lives in a bytearray, because that grows in place where numpy would hold two copies."""

    def __init__(self, dtype: str, data: bytearray | None = None) -> None:
        self.data = bytearray() if data is None else data
        self._dtype = np.dtype(dtype)

    def __len__(self) -> int:
        return len(self.data) // self._dtype.itemsize

    @property
    def values(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self._dtype)

    def extend(self, values: NDArray[Any]) -> None:
        more = np.ascontiguousarray(values, self._dtype).data
        try:
            self.data += more
        except BufferError:  # Something, such as a traceback, still holds the values.
            self.data = self.data + more
