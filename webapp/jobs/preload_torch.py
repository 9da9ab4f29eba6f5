"""What the second fork server imports: all that the first does, and the studies that use torch."""

from webapp.jobs.preload import import_studies

import_studies(with_torch=True)
