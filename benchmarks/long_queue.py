"""The time of one claim with 20,000 runs queued, by 1 user and by 100.

python -m benchmarks.long_queue [--postgres]
"""

import argparse
import os
import tempfile
from contextlib import ExitStack

from benchmarks.timing import timed
from mercek.cli import set_up_django
from tests.services import Postgres

RUNS, CLAIMS = 20_000, 30


def measure() -> None:
    from django.db import connection
    from django.utils import timezone

    from webapp.accounts.models import Project, User
    from webapp.backup.migrating import migrate
    from webapp.experiments import queue, turns
    from webapp.experiments.models import Experiment, Run, RunState
    from webapp.jobs.lookout import Question
    from webapp.jobs.models import WorkerRecord
    from webapp.worker import chosen_operations

    migrate()
    worker = WorkerRecord.objects.create(host="here", pid=1, heartbeat=timezone.now())
    users = [User.objects.create(username=f"user{n}") for n in range(100)]
    every, other = chosen_operations([]), chosen_operations(["maps"])
    for count in (1, 100):
        Run.objects.update(state=RunState.CANCELLED)
        project = Project.objects.create(name=f"Of {count}")
        shared = {"project": project, "operation": "radar.generate", "params": {}}
        shared["experiment"] = Experiment.objects.create(project=project, name="Sweeps")
        Run.objects.bulk_create(
            (
                Run(number=n, user=users[n % count], turn=n % 200, synthetic=True, **shared)
                for n in range(RUNS)
            ),
            500,
        )
        if connection.vendor == "postgresql":  # as its autovacuum does within a minute
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE")
        claim_s, run = timed(lambda: queue.claim(worker.id, every), CLAIMS)
        look_s, (found,) = timed(Question(turns.queued(other)), CLAIMS)
        assert run and not found
        print(
            f"{count:3} users: a claim {1000 * claim_s:.1f} ms; "
            f"the look of a worker that takes none of them {1000 * look_s:.2f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with ExitStack() as stack:
        os.environ["MERCEK_DATA"] = stack.enter_context(tempfile.TemporaryDirectory())
        if parser.parse_args().postgres:
            os.environ.update(stack.enter_context(Postgres()).new_database())
        set_up_django()
        measure()


if __name__ == "__main__":
    main()
