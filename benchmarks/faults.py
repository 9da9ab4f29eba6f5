"""Jobs and uploads while processes are killed and PostgreSQL and Redis restart.

    python -m benchmarks.faults [embedded] [cluster] [--jobs 200] [--faults 24] [--seed 0]

It fails unless every acknowledged upload is intact and every run has ended exactly once. The seed
decides the work and the faults; where each one strikes also depends on timing.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from tests import faults, services
from tests.cluster import Cluster
from tests.servers import MERCEK, Server


def embedded(folder: Path, stack: ExitStack) -> tuple[Any, dict[str, Any]]:
    command = (*MERCEK, "serve", "--port", str(services.free_ports(1)[0]))
    server = stack.enter_context(Server(folder, command, **faults.VARIABLES))
    return server, faults.embedded_faults(server)


def cluster(folder: Path, stack: ExitStack) -> tuple[Any, dict[str, Any]]:
    postgres, redis, s3 = (
        stack.enter_context(kind()) for kind in (services.Postgres, services.Redis, services.S3)
    )
    variables = postgres.new_database() | redis.variables() | s3.new_bucket() | faults.VARIABLES
    server = stack.enter_context(Cluster(folder, **variables))
    return server, faults.cluster_faults(server, postgres, redis)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setups", nargs="*", default=["embedded", "cluster"])
    parser.add_argument("--jobs", type=int, default=200, help="and as many uploads; up to 1,000")
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder, for the logs and the data")
    args = parser.parse_args()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    problems = []
    for name in args.setups:
        with ExitStack() as stack:
            folder = (args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))) / name
            folder.mkdir(parents=True)
            server, known = {"embedded": embedded, "cluster": cluster}[name](folder, stack)
            plan = list(islice(cycle([*known, *["kill a child"] * 2]), args.faults))
            random.Random(args.seed).shuffle(plan)
            trial = faults.Trial(server.sign_up(), args.seed)
            trial.run(args.jobs, known, plan, partial(print, f"{name}:", flush=True))
            for counts in (Counter(plan), trial.tally):
                print(f"{name}:", ", ".join(f"{what} {n}" for what, n in sorted(counts.items())))
            problems += [f"{name}: {problem}" for problem in trial.problems]
    print("\n".join(problems) or "Every upload is intact, and every run ended once.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
