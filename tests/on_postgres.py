"""`pytest -p tests.on_postgres` runs the web and job tests on PostgreSQL.

This process gets a database, and so does each data folder that a test gives to a server or command.
"""

import contextlib
import os
from functools import cache

from tests import servers, services

SERVER = "MERCEK_TEST_POSTGRES"  # xdist's workers share their parent's

# These are about transport, wording, child processes or SQLite's file, or name their own database.
NOT_REPEATED = (
    *("test_large_transfers.py", "test_rigs_live.py", "test_one_server.py", "test_rates.py"),
    "test_language.py",
    *("test_restoration_viewer.py", "test_postgres.py", "test_rigs_shared.py"),
    *("that_use_torch", "loads_no_numerical", "port_in_use", "watches_a_rig"),
)

_stack = contextlib.ExitStack()
if SERVER not in os.environ:
    os.environ[SERVER] = str(_stack.enter_context(services.Postgres()).port)
_postgres = services.Postgres()
_postgres.port = int(os.environ[SERVER])

os.environ["MERCEK_DATABASE_URL"] = _postgres.url(os.environ.get("PYTEST_XDIST_WORKER", "main"))
os.environ["MERCEK_SECRET_KEY"] = services.SECRET_KEY

_plain_environment = servers.user_environment


@cache
def _database_of(data_folder):
    return _postgres.new_database()


def _environment(**extra):
    if "MERCEK_DATA" in extra and "MERCEK_DATABASE_URL" not in extra:
        extra = _database_of(str(extra["MERCEK_DATA"])) | extra
    return _plain_environment(**extra)


servers.user_environment = _environment


def pytest_configure(config):
    config.option.reuse_db = True  # so it is not dropped while a preview process is connected


def pytest_collection_modifyitems(items):
    def is_repeated(item):
        named = any(name in item.nodeid for name in NOT_REPEATED)
        return not named and "postgres" not in item.fixturenames

    items[:] = filter(is_repeated, items)


def pytest_unconfigure():
    _stack.close()
