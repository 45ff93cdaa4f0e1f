"""Reads zip archives of NumPy arrays, with a size limit and without pickle."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib.format import read_array
from numpy.typing import NDArray

from hmm_imitation.world.errors import InputError

CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)
"""Exceptions raised on a corrupt file. They vary because NumPy parses array headers as Python."""


def read_arrays(path: Path, max_bytes: int) -> dict[str, NDArray[Any]]:
    """Return the arrays of the `.npz` file `path` by name.

    Raises:
        InputError: The file decompresses to more than `max_bytes`. A file that is unreadable raises
            `OSError`, and one that is corrupt raises one of `CORRUPTION_ERRORS`.
    """
    arrays = {}
    with zipfile.ZipFile(path) as zip_file:
        if sum(entry.file_size for entry in zip_file.infolist()) > max_bytes:
            raise InputError(f"{path}: a model may decompress to at most {max_bytes >> 20} MiB")
        for name in zip_file.namelist():
            with zip_file.open(name) as file:
                arrays[name.removesuffix(".npy")] = read_array(file, allow_pickle=False)
    return arrays
