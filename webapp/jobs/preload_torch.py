"""What the second fork server imports: all that the first does, and the studies that use torch."""

from webapp.jobs import loading
from webapp.jobs.preload import import_studies

with loading.for_good():
    import_studies(with_torch=True)
