"""`mercek worker`: a worker without a web server."""

import argparse
import os
import signal
import subprocess
import sys
import threading

from django.conf import settings

from ml.core.errors import InputError
from ml.formats.text import counted
from webapp.backup.migrating import migrate
from webapp.health.logs import greet
from webapp.worker import Worker


def work(args: argparse.Namespace) -> None:
    """Until Ctrl-C or SIGTERM."""
    for name, lowest in (("jobs", 1), ("threads", 1), ("gpu", 0)):
        if (value := getattr(args, name)) is not None and value < lowest:
            raise InputError(f"--{name} is {lowest} or more, not {value}.")
    if args.gpu is not None:
        _keep_to_gpu(args.gpu)
    worker = Worker(args.jobs, args.threads, args.only)
    migrate()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        worker.start()
        greet(
            f"Mercek's worker runs {counted(worker.slots, 'job')} at a time, of "
            f"{counted(len(worker.operations), 'operation')}, with its data in {settings.DATA}. "
            "Ctrl-C stops it."
        )
        while not stopping.wait(1):  # Windows cannot interrupt an endless wait
            pass
    finally:
        worker.stop()


def _keep_to_gpu(number: int) -> None:
    """It counts among those that this process may see, as torch does."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    chosen = [str(number)] if visible is None else visible.split(",")[number : number + 1]
    os.environ["CUDA_VISIBLE_DEVICES"] = "".join(chosen)
    check = "import torch; raise SystemExit(not torch.cuda.is_available())"
    if subprocess.run([sys.executable, "-P", "-c", check], check=False).returncode:
        raise InputError(
            f"torch finds no GPU {number} here. They count from 0. `mercek doctor` says what "
            "there is; without --gpu, jobs use the processor if they must."
        )
