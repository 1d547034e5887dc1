"""Reads what callers pass as tensors and as counts."""

import operator
import os
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, Error

Array: TypeAlias = NDArray[Any]
AnyPath: TypeAlias = str | os.PathLike[str]


def dtype_named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise Error("NumPy has no bfloat16 of its own; run `pip install ml_dtypes`") from None
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def is_tensor(value: object) -> bool:
    """Whether it is an array of any library, and so has a type of its own."""
    return hasattr(value, "__array__")


def to_array(value: Any) -> Array:
    # Whoever holds a torch.Tensor has imported torch.
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return np.asarray(value)
    if value.dtype == torch.bfloat16:
        return to_array(value.detach().view(torch.int16)).view(dtype_named("bfloat16"))
    return np.asarray(value.numpy(force=True))


def to_count(name: str, value: int) -> int:
    """A number that the native module can take as a size."""
    if not 0 <= (count := operator.index(value)) <= sys.maxsize:
        raise ArgumentError(f"{name} cannot be {value}; it must be from 0 to {sys.maxsize}")
    return count
