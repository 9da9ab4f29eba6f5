"""Small runs of the two benchmarks, each in a process of its own, since they fork."""

import subprocess
import sys

import pytest

from tests.servers import ROOT, user_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")


def passed(*arguments):
    command, env = [sys.executable, "-m", *arguments], user_environment(OMP_NUM_THREADS="1")
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def test_input_past_each_limit_is_refused_under_a_cap_on_memory():
    groups = ("pictures", "tables", "zips", "radar", "scenes", "tracker", "maps", "crops")
    assert len(passed("benchmarks.refusals", *groups, "--quick")) > 70


def test_damaged_files_are_read_or_refused_by_name():
    groups = ("pictures", "lists", "radar", "tracker", "maps", "rig", "models", "project")
    tallies = [line.split()[1:] for line in passed("benchmarks.mutations", *groups, "--count=3")]
    assert len(tallies) > 60
    assert all(sum(int(tally[column]) for tally in tallies[1:]) > 30 for column in (0, 1))
