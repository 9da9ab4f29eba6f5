"""Writing B-scans in gprMax's merged HDF5 layout, which its own tools open."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ml.radar.scan import BScan
from ml.radar.simulation.grid import Grid

LAYOUT_VERSION = "4.0.1"  # of gprMax, whose readers look for this attribute


def write_merged(path: Path, scan: BScan, title: str = "", **attributes: Any) -> None:
    """Write `scan` as the Ez of one receiver. The same scan always gives the same bytes.

    What gprMax has no place for goes into root attributes named as in `BScan`, beside `attributes`.
    """
    with h5py.File(path, "w") as file:
        _write(file, scan, title, [{"Ez": scan.data}], attributes)


def write_simulation(
    path: Path, scan: BScan, grid: Grid, outputs: Sequence[Mapping[str, np.ndarray]]
) -> None:
    """Write each receiver's `outputs`, (iterations, traces), and where every antenna stood."""
    scene = grid.scene
    cell_m = np.array([scene.dx_m, scene.dy_m, scene.dz_m or scene.dx_m])
    attributes = {
        "dt": grid.dt_s,
        "nsrc": len(scene.sources),
        "dx_dy_dz": cell_m,
        "nx_ny_nz": [*scene.size, 1],
        "srcsteps": [*scene.node(*scene.source_step_m), 0],
        "rxsteps": [*scene.node(*scene.receiver_step_m), 0],
    }
    with h5py.File(path, "w") as file:
        _write(file, scan, scene.title, outputs, attributes)
        metadata = file.create_group("trace_metadata")
        metadata.attrs.update(SchemaVersion=1, NumberOfTraces=grid.traces)
        for kind, antennas in (("src", grid.sources), ("rx", grid.receivers)):
            for number, nodes in enumerate(
                np.pad(antennas, [(0, 0), (0, 0), (0, 1)]).swapaxes(0, 1)
            ):
                group = f"{kind}s/{kind}{number + 1}"
                metadata[f"{group}/GridPosition"] = nodes
                metadata[f"{group}/Position"] = nodes * cell_m
                if kind == "rx":
                    name = scene.receivers[number].name
                    file[group].attrs.update(
                        Name=name, GridPosition=nodes[0], Position=nodes[0] * cell_m
                    )


def _write(
    file: h5py.File,
    scan: BScan,
    title: str,
    outputs: Sequence[Mapping[str, np.ndarray]],
    attributes: Mapping[str, Any],
) -> None:
    root = {
        "gprMax": LAYOUT_VERSION,
        "Writer": "Mercek",
        "Title": title,
        "Iterations": scan.data.shape[0],
        "dt": scan.dt_ns * 1e-9,
        "nrx": len(outputs),
        "ntraces": scan.data.shape[1],
        "MergedOutput": True,
        "MergedOutputSchemaVersion": 1,
    }
    for name in ("step_m", "start_ns", "start_m", "antenna_mhz", "separation_m", "simulated"):
        root[name] = getattr(scan, name)
    root |= attributes
    file.attrs.update({name: value for name, value in root.items() if value is not None})
    if scan.coordinates is not None:
        file["coordinates"] = scan.coordinates
    for number, components in enumerate(outputs, 1):
        for name, data in components.items():
            dataset = file.create_dataset(f"rxs/rx{number}/{name}", data=data, dtype="<f4")
            dt_s = file.attrs["dt"]
            lag_s = dt_s / 2 if name.startswith("H") else 0  # H is kept between the steps of E
            dataset.attrs.update(
                Quantity=name, SampleInterval=dt_s, TimeSampleOffset=scan.start_ns * 1e-9 - lag_s
            )
