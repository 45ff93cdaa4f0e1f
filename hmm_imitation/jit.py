"""Numba decorators for all compiled kernels."""

from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, cast

import numba
from numba.extending import register_jitable

from hmm_imitation.jit_cache import DependencyCache

_registered_callees: set[FunctionType] = set()


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with Numba on its first call, cached on disk if possible."""
    return _compile_with_numba(function, set())


def compile_fastmath_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `compile_kernel`, but allow floating-point reassociation so that sums vectorize.

    NaN and infinity keep their semantics. Use this only for a kernel that neither calls nor is
    called by another kernel: Numba inlines cached code differently from freshly compiled code, so
    the first run would differ from later runs in the last bits.
    """
    return _compile_with_numba(function, {"reassoc", "contract", "nsz", "arcp"})


def compile_with_callees[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like `compile_kernel`, including the plain functions that `function` calls.

    None of them may allocate or return an array: reference counting is turned off.
    """
    _register_callees(function)
    return _compile_with_numba(function, set(), _nrt=False)


def _register_callees(function: Callable[..., Any]) -> None:
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if isinstance(callee, FunctionType) and callee not in _registered_callees:
            _registered_callees.add(callee)
            register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(callee)
            _register_callees(callee)


def _compile_with_numba[Function: Callable[..., Any]](
    function: Function, fastmath_flags: set[str], **options: Any
) -> Function:
    options |= {"nogil": True, "fastmath": fastmath_flags, "error_model": "numpy"}
    dispatcher: Any = numba.njit(**options)(function)
    # RuntimeError means that no cache directory is writable; each process then compiles.
    with suppress(RuntimeError):
        dispatcher._cache = DependencyCache(function, options)
    return cast(Function, dispatcher)
