import subprocess
import sys

from ml.core.context import usable_cores
from tests.servers import user_environment

# In a new process, so that torch is first imported inside a limit, and is loaded for the next.
SCRIPT = """
import os
from concurrent.futures import ThreadPoolExecutor
from ml.core.threads import thread_limit

for threads in (1, 3):
    with thread_limit(threads), ThreadPoolExecutor(1) as pool:
        import torch
        print(torch.get_num_threads(), pool.submit(torch.get_num_threads).result())
print(os.environ["OMP_NUM_THREADS"])
"""


def test_torch_keeps_to_the_limit_on_every_thread_whenever_it_was_imported():
    env = user_environment(OMP_NUM_THREADS="2")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=env, text=True)
    assert printed.split() == ["1", "1", "3", "3", "2"]


def test_omp_num_threads_can_only_lower_the_usable_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = usable_cores()
    for asked, expected in {"1": 1, "9999": cores, "0": cores, "many": cores}.items():
        monkeypatch.setenv("OMP_NUM_THREADS", asked)
        assert usable_cores() == expected
