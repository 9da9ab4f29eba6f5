"""What the fork server imports, so that jobs start warm.

It must only load things. After one parallel call or one database connection here, children break.
"""

import contextlib
import signal
from importlib import import_module

for number in (signal.SIGINT, signal.SIGTERM):  # it ends when its parent does
    signal.signal(number, signal.SIG_IGN)

import django  # noqa: E402
from django.conf import settings  # noqa: E402

from ml.core.catalogue import studies  # noqa: E402
from webapp.jobs import loading  # noqa: E402


def import_studies(with_torch: bool) -> None:
    for study in studies().values():
        for module in study.preload if study.uses_torch == with_torch else ():
            # A broken study then fails its own runs, with the reason, and not everyone's.
            with contextlib.suppress(Exception):
                import_module(module)


with loading.for_good():
    django.setup()
    for module in ("webapp.worker", "ml.formats.images", "ml.formats.tables"):
        import_module(module)
    import_studies(with_torch=False)
    if settings.S3_BUCKET:  # or each job would import and set up boto3 anew
        import_module("webapp.store").backend.warm()
    # numba imports most of itself at a process's first kernel call, which takes 0.4 s.
    import_module("numba.core.registry").cpu_target.target_context.refresh()
