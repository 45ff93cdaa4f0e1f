"""The cache of compiled functions is invalidated by exactly the changes that affect them."""

import os
import subprocess
import sys

SOURCES = {
    "constants": "import numpy as np\nSCALE = 2\nOFFSET = 0\nTABLE = np.array([0])\nUNUSED = 1\n",
    "layout": "from collections import namedtuple\nPair = namedtuple('Pair', 'left right')\n",
    "leaf": "@compile_kernel\ndef get_base(value=1):\n    return value + 0\n",
    "callee": (
        "from leaf import get_base\n@compile_kernel\ndef call_leaf():\n    return get_base()\n"
    ),
    "caller": """
import constants
from callee import call_leaf
from constants import SCALE, TABLE
from layout import Pair

@compile_kernel
def use_callee():
    return call_leaf()
@compile_kernel
def use_constant():
    return SCALE
@compile_kernel
def use_attribute():
    return constants.OFFSET
@compile_kernel
def use_array():
    return TABLE[0]
@compile_kernel
def use_field(pair):
    return pair.left

functions = use_callee, use_constant, use_attribute, use_array
print(*(function() for function in functions), use_field(Pair(1, 2)))
print(sum(len(function.stats.cache_misses) for function in (*functions, use_field)))
""",
}


def test_only_changed_dependencies_recompile_and_old_entries_are_deleted(tmp_path):
    def run_caller(*replacements):
        for name, source in SOURCES.items():
            for old, new in replacements:
                source = source.replace(old, new)
            (tmp_path / f"{name}.py").write_text(
                f"from hmm_imitation.jit import compile_kernel\n{source}"
            )
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    def list_entries():
        return [path for path in tmp_path.rglob("*.nb?") if "use_field" not in path.name]

    assert run_caller() == ["1 2 0 0 1", "5"]
    entry_count = len(list_entries())
    assert entry_count == 12
    unrelated = ("UNUSED = 1", "UNUSED = 2"), ("@compile_kernel", "# A comment.\n@compile_kernel")
    assert run_caller(*unrelated) == ["1 2 0 0 1", "0"]
    assert run_caller(("value + 0", "value + 6")) == ["7 2 0 0 1", "1"]
    changes = [("value + 0", "value + 6"), ("value=1", "value=2"), ("SCALE = 2", "SCALE = 3")]
    changes += [("OFFSET = 0", "OFFSET = 4"), ("([0])", "([5])"), ("left right", "right left")]
    assert run_caller(*unrelated, *changes) == ["8 3 4 5 2", "5"]
    assert len(list_entries()) == entry_count


def test_a_cached_kernel_runs_without_the_compilers_modules(tmp_path):
    (tmp_path / "kernel.py").write_text("""
import sys
import numpy as np
from hmm_imitation.jit import compile_kernel

@compile_kernel
def create_range(length):
    return np.arange(length)

print(create_range(3), "numba.np.polynomial" in sys.modules)
""")
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-B", tmp_path / "kernel.py"]
    outputs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert outputs == ["[0 1 2] True\n", "[0 1 2] False\n"]
