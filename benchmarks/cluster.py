"""Every browser journey, on two web processes and two workers behind nginx.

python -m benchmarks.cluster [PYTEST'S OPTIONS]
"""

import os
import subprocess
import sys

from tests.servers import ROOT


def main() -> int:
    # The install tests are about the embedded default, and start servers of their own.
    journeys = ["tests/browser", "--ignore", "tests/browser/test_installs.py"]
    env = os.environ | {"MERCEK_TEST_CLUSTER": "1", "CI": "true"}  # so that nothing is skipped
    command = [sys.executable, "-m", "pytest", *journeys, *sys.argv[1:]]
    return subprocess.run(command, cwd=ROOT, env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
