"""Detection of processes that exit while they are needed."""

import sys
from contextlib import ExitStack

import pytest

from hmm_imitation.nodes.launch.process_group import ProcessGroup
from hmm_imitation.world.errors import InputError


def test_exit_code_zero_is_a_failure_only_for_a_required_process():
    with ExitStack() as exit_stack:
        process_group = ProcessGroup(exit_stack)
        process_group.start_command("r1/stack", [sys.executable, "-c", "print('done')"]).wait()
        process_group.check_exit_codes()
        with pytest.raises(InputError, match="r1/stack ended with 0: done"):
            process_group.check_exit_codes({"r1/stack"})
