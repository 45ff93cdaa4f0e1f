"""Kernels that run either compiled or interpreted, and the record arrays that hold their state.

Loading numba takes longer than interpreting a short recording, and compiling takes far longer. So
the per-frame kernels are plain functions, which this module compiles on request. They call other
plain functions, allocate nothing, and keep their state in records, whose fields are attributes in
both modes.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Records = NDArray[Any]
"""Instances of one dataclass of numbers: a structured array if compiled, else an object array."""


def get_kernel[Function: Callable[..., Any]](function: Function, compiled: bool = True) -> Function:
    """Return `function` compiled with its callees if `compiled`, else `function` itself."""
    return cast(Function, _compile_once(function)) if compiled else function


def pack_records(record_class: type, items: Sequence[Any], compiled: bool = True) -> Records:
    """Return `items`, which are instances of the dataclass `record_class`, as a 1-D array."""
    if not compiled:
        return np.array(items, object)
    dtype = _get_dtype(record_class)
    return np.array([tuple(getattr(item, name) for name in dtype.fields) for item in items], dtype)


def create_records(record_class: type, shape: tuple[int, ...], compiled: bool = True) -> Records:
    """Return an array of `shape` whose records have the defaults of the dataclass."""
    if compiled:
        content = bytearray(_get_default_bytes(record_class)) * math.prod(shape)
        return np.frombuffer(content, _get_dtype(record_class)).reshape(shape)
    items = [record_class() for _ in np.ndindex(shape)]
    return pack_records(record_class, items, compiled).reshape(shape)


@cache
def _compile_once(function: Callable[..., Any]) -> Callable[..., Any]:
    from hmm_imitation.jit import compile_with_callees

    return compile_with_callees(function)


@cache
def _get_default_bytes(record_class: type) -> bytes:
    return pack_records(record_class, [record_class()]).tobytes()


@cache
def _get_dtype(record_class: type) -> Any:
    fields = [(field.name, field.type) for field in dataclasses.fields(record_class)]
    return np.dtype((np.record, np.dtype(cast(Any, fields), align=True)))
