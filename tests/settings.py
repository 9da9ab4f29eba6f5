"""The product's settings on a throwaway data folder, which child processes share.

Each of xdist's workers has its own.
"""

import atexit
import os
import shutil
import tempfile

if "MERCEK_TEST_DATA" not in os.environ:
    os.environ["MERCEK_TEST_DATA"] = tempfile.mkdtemp(prefix="mercek-test-")
    atexit.register(shutil.rmtree, os.environ["MERCEK_TEST_DATA"], ignore_errors=True)
os.environ["MERCEK_DATA"] = "/".join(
    [os.environ["MERCEK_TEST_DATA"], os.environ.get("PYTEST_XDIST_WORKER", "main")]
)
os.environ["MERCEK_STUDIES"] = "tests.lab_study"

from webapp.settings import *  # noqa: F403
from webapp.settings import DATABASES

DATABASES["default"]["TEST"] = {"NAME": DATABASES["default"]["NAME"]}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
