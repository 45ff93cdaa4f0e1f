"""The warm-up that the nodes run before they publish."""

import json
import subprocess
import sys
from pathlib import Path


def test_no_kernel_gains_a_signature_in_a_match_after_the_warm_up(watched):
    command = [sys.executable, "-m", "harness.late_compilation", watched.team_path, "0.4"]
    result = subprocess.run(
        command, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, check=True
    )
    assert json.loads(result.stdout) == []
