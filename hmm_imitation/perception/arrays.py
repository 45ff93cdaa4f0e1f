"""Array type aliases of the perception package."""

import numpy as np
from numpy.typing import NDArray

UInt8Array = NDArray[np.uint8]
LabelArray = NDArray[np.uint16]
Int32Array = NDArray[np.int32]
Float32Array = NDArray[np.float32]
