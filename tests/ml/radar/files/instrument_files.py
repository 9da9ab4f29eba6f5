"""Small radar files, written as the instruments lay them out. `data` is (samples, traces)."""

import struct

import h5py
import numpy as np

from ml.formats.inputs import with_sides
from ml.radar.files.reading import read_scan


def read(path, *args, **options):
    return read_scan(with_sides(path), *args, **options)


def samples(bits=16, shape=(40, 12), seed=0):
    return np.random.default_rng(seed).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)


def dzt(path, *channels, bits=16, kilobytes=None, per_metre=50.0):
    """Channel i has a window of 20·(i + 1) ns and an antenna of 800 / (i + 1) MHz."""
    headers = bytearray(1024 * (kilobytes or len(channels)))
    for index, data in enumerate(channels):
        at, numbers = 1024 * index, (100, per_metre, 0, -2, 20 * (index + 1))
        struct.pack_into("<5H5f", headers, at, 255, kilobytes or 1024, len(data), bits, 0, *numbers)
        struct.pack_into("<H", headers, at + 52, len(channels))
        struct.pack_into("14s", headers, at + 98, f"{800 // (index + 1)}MHz".encode())
    traces = np.array(channels).transpose(2, 0, 1)
    stored = (
        traces.astype("<i4") if bits == 32 else (traces + 2 ** (bits - 1)).astype(f"<u{bits // 8}")
    )
    path.write_bytes(headers + stored.tobytes())
    return path


def mala(path, data, **changes):
    path.write_bytes(data.T.astype("<i2" if path.suffix == ".rd3" else "<i4").tobytes())
    header = {
        "SAMPLES": len(data),
        "FREQUENCY": "2500.000000",
        "DISTANCE FLAG": 1,
        "TIME FLAG": 0,
        "DISTANCE INTERVAL": " 0.050000",
        "ANTENNAS": "1.2 GHz shielded",
        "ANTENNA SEPARATION": " 0.060000",
        "LAST TRACE": data.shape[1],
    } | changes
    path.with_suffix(".rad").write_text("".join(f"{k}:{v}\r\n" for k, v in header.items()))
    return path


def dt1(path, data, kind="<i2", **changes):
    heads = np.zeros((data.shape[1], 32), "<f4")
    heads[:, 2], heads[:, 5] = len(data), np.dtype(kind).itemsize
    traces = zip(heads, data.T.astype(kind), strict=True)
    path.write_bytes(b"".join(head.tobytes() + trace.tobytes() for head, trace in traces))
    header = {
        "NUMBER OF TRACES": data.shape[1],
        "NUMBER OF PTS/TRC": len(data),
        "TOTAL TIME WINDOW": "100.000",
        "STARTING POSITION": "10.0000",
        "STEP SIZE USED": "0.5000",
        "POSITION UNITS": "ft",
        "NOMINAL FREQUENCY": "100.00",
        "ANTENNA SEPARATION": "3.0000",
    } | changes
    lines = ["1234", "Saha: Çayırova", *(f"{k:<19}= {v} " for k, v in header.items())]
    path.with_suffix(".HD").write_bytes("\r\r\n".join(lines).encode("cp1254"))
    return path


def segy(path, data, order=">", kind="f4", scalar=-100, step=25):
    header = bytearray(3600)
    code = {"f4": 5, "i2": 3, "i4": 2}[kind]
    struct.pack_into(f"{order}5H", header, 3216, 400, 0, len(data), 0, code)
    for index, trace in enumerate(data.T):
        head = bytearray(240)
        struct.pack_into(
            f"{order}h2i", head, 70, scalar, 3 * step * index // 5, 4 * step * index // 5
        )
        header += head + trace.astype(order + kind).tobytes()
    path.write_bytes(header)
    return path


def gprmax(path, data, x=0.1, **others):
    """One trace as gprMax 3 writes it, or with 2-D `data` its merged file."""
    with h5py.File(path, "w") as file:
        file.attrs.update(dt=5e-12, Iterations=len(data), nrx=1, Title="A scene")
        for name, values in {"Ez": data, **others}.items():
            file[f"rxs/rx1/{name}"] = np.float32(values)
        if np.ndim(data) == 1:
            file.attrs.update(dx_dy_dz=[0.002] * 3, rxsteps=[5, 0, 0], srcsteps=[5, 0, 0])
            file["rxs/rx1"].attrs["Position"] = [x + 0.02, 0.5, 0]
            file.create_group("srcs/src1").attrs["Position"] = [x - 0.02, 0.5, 0]
    return path


WRITERS = {"a.dzt": dzt, "a.rd3": mala, "a.rd7": mala, "a.DT1": dt1, "a.sgy": segy, "a.out": gprmax}
