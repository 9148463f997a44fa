"""A short campaign of tests/trial."""
import subprocess

import pytest
from harness import ROOT


@pytest.mark.slow
def test_every_output_agrees_with_the_truth():
    done = subprocess.run([ROOT / "tests/trial", "1", "2"], capture_output=True, text=True)
    assert done.stdout.endswith("0 false all-clears, 0 false alarms, 0 misses, 0 wrong blame\n"), (
        done.stdout + done.stderr)
