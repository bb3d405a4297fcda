"""Array type names."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# A list, a NumPy array, a pandas, Polars, Arrow or Dask column, a CPU tensor or a summary.
Column: TypeAlias = Any
Label: TypeAlias = Any
