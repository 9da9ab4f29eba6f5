"""The files that a processed line is written to."""

from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from ml.radar.figures import greys, levels, thinned
from ml.radar.files.gprmax import KEPT
from ml.radar.files.line import as_line
from ml.radar.files.segy import write_segy
from ml.radar.scan import BScan
from ml.radar.simulation.output import write_merged

_PNG_SIDE_PX = 32_000  # which browsers still open
_NOTES_BYTES = 60_000  # an HDF5 attribute holds 64 kB


def write_hdf5(path: Path, scan: BScan) -> None:
    """gprMax's merged layout, from which `read_scan` gives the same scan back."""
    line = as_line(scan)
    attributes = {name: getattr(line, name) for name in KEPT}
    if line.notes:
        # As bytes, since the reader touches only attributes of numbers.
        text = "\n".join(line.notes)[: _NOTES_BYTES // 4]
        attributes["notes"] = np.frombuffer(text.encode(), np.uint8)
    write_merged(path, line, **attributes)
    if line.data.dtype == np.float64:  # as gprMax writes when built in double precision
        with h5py.File(path, "r+") as file:
            receiver = file["rxs/rx1"]
            described = dict(receiver["Ez"].attrs)
            del receiver["Ez"]
            receiver.create_dataset("Ez", data=line.data).attrs.update(described)


def write_png(path: Path, scan: BScan) -> None:
    """A pixel for each sample, in the greys of the figures."""
    data = thinned(scan.data, (_PNG_SIDE_PX, _PNG_SIDE_PX))[0]
    shades = greys(data, *levels(data[:, :: max(data.shape[1] // 2000, 1)]))
    Image.fromarray(shades).save(path, "PNG", compress_level=1)


WRITERS = {".out": write_hdf5, ".sgy": write_segy, ".png": write_png}
