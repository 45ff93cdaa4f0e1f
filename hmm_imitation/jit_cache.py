"""A numba cache keyed on everything that is compiled into a function.

Numba's own key covers only the function's file, although callees and constants from other files
become part of its machine code.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching as _caching
from numba.core.runtime import nrt

# Neither has annotations.
caching: Any = _caching
rtsys: Any = nrt.rtsys

_LIBRARIES = frozenset({"llvmlite", "numba", "numpy", *sys.stdlib_module_names})
"""Packages whose code is identified by name and version, and is not traversed."""
_SCALAR_TYPES = (int, float, complex, str, bytes, slice, np.generic, np.dtype, numba.types.Type)


class DependencyCache(caching.FunctionCache):  # type: ignore[misc]
    """Stores each signature in `MODULE.FUNCTION-DEPENDENCY_HASH-SIGNATURE_HASH.pyXY.*`.

    The hashes are computed at the first call, when all globals are defined, so import costs
    nothing. They are in the file name so that concurrent processes never pair a new index with
    old machine code. The constructor raises `RuntimeError` if no cache directory is writable.
    """

    def __init__(self, function: Callable[..., Any], compiler_options: dict[str, Any]) -> None:
        super().__init__(function)
        self._dependency_roots = np.__version__, compiler_options, function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached compile result for `signature`, or None.

        The base class first imports numba's implementations of all Python and NumPy functions,
        which takes as long as importing numba. Machine code needs only the runtime's symbols, and
        a compilation imports the implementations itself.
        """
        self._select_cache_file(signature)
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        """Store `compile_result`, and delete the entries of the function's earlier versions."""
        current_prefix, outdated_pattern = self._select_cache_file(signature)
        # On a full disk the function is compiled again by the next process.
        with suppress(OSError):
            super().save_overload(signature, compile_result)
            for path in Path(self.cache_path).glob(outdated_pattern):
                if not path.name.startswith(current_prefix):
                    path.unlink(missing_ok=True)

    def _select_cache_file(self, signature: Any) -> tuple[str, str]:
        """Return the file name prefix of this version, and a glob pattern for all versions."""
        function_name, _, suffix = self._impl.filename_base.rpartition("-")
        python_tag = suffix.partition(".")[2]
        prefix = f"{function_name}-{_compute_hash(self._dependency_roots)}-"
        signature_hash = _compute_hash((str(signature), tuple(_iterate_classes(signature))))
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, f"{prefix}{signature_hash}.{python_tag}", source_stamp=None
        )
        return prefix, f"{function_name}-*.{python_tag}.*nb[ic]"


def _compute_hash(value: object) -> str:
    return hashlib.sha256(repr(list(_iterate_tokens(value, (), {}))).encode()).hexdigest()[:16]


def _iterate_classes(numba_types: Any) -> Iterator[type]:
    """Yield the named tuple and enum classes in a signature; their layout is compiled in."""
    for numba_type in getattr(numba_types, "args", numba_types):
        if isinstance(instance_class := getattr(numba_type, "instance_class", None), type):
            yield instance_class
        yield from _iterate_classes(getattr(numba_type, "types", ()))


def _iterate_tokens(
    value: Any, names: tuple[str, ...], visited: dict[object, int]
) -> Iterator[object]:
    """Yield a description of `value` and its dependencies that is equal in every process.

    Args:
        value: A function, or anything that a function refers to.
        names: The names in the referring code; they select the attributes of a module.
        visited: The visit index of each function, class and module already described.
    """
    if isinstance(value, Enum):
        yield value.name, repr(value.value)
    elif value is None or isinstance(value, _SCALAR_TYPES):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple | list | dict):
        yield len(value), getattr(value, "_fields", None)
        for item in value.items() if isinstance(value, dict) else value:
            yield from _iterate_tokens(item, names, visited)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_exceptiontable
        yield from _iterate_tokens(value.co_consts, names, visited)
    elif isinstance(value, FunctionType | ModuleType | type):
        is_module = isinstance(value, ModuleType)
        module_name = value.__name__ if is_module else value.__module__ or ""
        key = (value, names) if is_module else value
        yield module_name, value.__name__, visited.get(key)
        if key not in visited and module_name.partition(".")[0] not in _LIBRARIES:
            visited[key] = len(visited)
            if isinstance(value, FunctionType):
                names = tuple(_iterate_names(value.__code__))
            yield from _iterate_tokens(_get_dependencies(value, names), names, visited)
    elif hasattr(value, "__wrapped__"):  # A numba dispatcher or intrinsic.
        options = getattr(value, "targetoptions", None)
        yield from _iterate_tokens((options, value.__wrapped__), names, visited)
    else:
        yield type(value).__name__, getattr(value, "__name__", None)


def _get_dependencies(value: FunctionType | ModuleType | type, names: tuple[str, ...]) -> object:
    """Return what a function, module or class directly contributes to compiled code."""
    if isinstance(value, type):
        attributes = ("_fields", "_field_defaults", "_member_map_")
        return [getattr(value, attribute, None) for attribute in attributes]
    namespace = vars(value) if isinstance(value, ModuleType) else value.__globals__
    referenced = {name: namespace[name] for name in names if name in namespace}
    if isinstance(value, ModuleType):
        return referenced
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    return value.__code__, value.__defaults__, value.__kwdefaults__, closure, referenced


def _iterate_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in `code` and in its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)
