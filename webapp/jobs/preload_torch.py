"""What the second fork server imports: all that the first does, and the studies that use torch."""

import gc

from webapp.jobs.preload import import_studies, settle

gc.disable()
import_studies(with_torch=True)
settle()
