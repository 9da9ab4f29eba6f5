"""Reading and processing radar lines beside a plain NumPy and SciPy script.

    python -m benchmarks.radar_processing speed LINE.DZT [--traces 50000]
    python -m benchmarks.radar_processing hyperbolas [--scenes 100] [--seed 7]

`speed` takes a 16-bit DZT of one channel, and repeats its traces to make a long line.
`hyperbolas` fits wires in random simulated scenes, each from one rough click.
"""

import argparse
import struct
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, signal

from benchmarks.timing import timed
from ml.core.context import usable_cores
from ml.core.errors import InputError
from ml.core.items import Item
from ml.radar.files.reading import read_scan
from ml.radar.processing.hyperbola import fit_hyperbola
from ml.radar.processing.recipe import parse_steps
from ml.radar.processing.step_params import STEPS
from ml.radar.processing.steps import apply_steps
from ml.radar.scan import LIGHT_M_PER_NS, BScan
from ml.radar.simulation.scenefile import parse_scene
from ml.radar.simulation.solve import simulate_scene

RECIPE = (
    "dewow(window_ns=5), bandpass(low_mhz=100, high_mhz=1000), background, "
    "gain(kind=agc, window_ns=12.5)"
)
SCENE = """#domain: 0.5 0.45 0.002
#dx_dy_dz: 0.002 0.002 0.002
#time_window: 11e-9
#waveform: ricker 1 {ghz}e9 pulse
#hertzian_dipole: z 0.08 0.35 0 pulse
#rx: {receiver} 0.35 0
#src_steps: 0.01 0 0
#rx_steps: 0.01 0 0
#material: {permittivity} {conductivity} 1 0 soil
#material: 2.3 0 1 0 plastic
#box: 0 0 0 0.5 0.35 0.002 soil
#cylinder: {x} {y} 0 {x} {y} 0.002 {radius} {material}
"""


def plain_read(path: Path) -> tuple[np.ndarray, float]:
    with path.open("rb") as file:
        header = file.read(1024)
        samples, window_ns = struct.unpack_from("<4xH20xf", header)
        data = np.fromfile(file, "<u2").reshape(-1, samples).T - 32768.0
    data[:2] = data[2]
    return data, window_ns / samples


def plain_recipe(path: Path) -> np.ndarray:
    data, dt_ns = plain_read(path)
    data = data - ndimage.uniform_filter1d(data, int(5 / dt_ns) | 1, axis=0)
    band = signal.butter(4, [100, 1000], "bandpass", fs=1000 / dt_ns, output="sos")
    data = signal.sosfiltfilt(band, data, axis=0)
    data -= data.mean(axis=1, keepdims=True)
    return data / np.sqrt(ndimage.uniform_filter1d(data**2, int(12.5 / dt_ns) | 1, axis=0) + 1e-9)


def timed_ms(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds, result = timed(work, 5)
    return 1000 * seconds, result


def compare(path: Path) -> BScan:
    item, steps, threads = Item.from_path(path), parse_steps(RECIPE), usable_cores()
    (ours, scan), (plain, _) = timed_ms(lambda: read_scan(item)), timed_ms(lambda: plain_read(path))
    print(f"{scan.data.shape[1]:,} traces\n  read: {ours:.1f} ms, plain {plain:.1f} ms")
    ours, done = timed_ms(lambda: apply_steps(read_scan(item), steps, threads=threads))
    plain, expected = timed_ms(lambda: plain_recipe(path))
    alike = np.corrcoef(done.data[:, :1000].ravel(), expected[:, :1000].ravel())[0, 1]
    print(f"  read and process: {ours:.1f} ms, plain {plain:.1f} ms, {plain / ours:.1f} times")
    print(f"  correlation of the two results: {alike:.3f}")
    return scan


def speed(path: Path, traces: int) -> None:
    samples = len(compare(path).data)
    content = path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        long = Path(folder) / "long.dzt"
        repeated = np.resize(np.frombuffer(content, "<u2", offset=1024), traces * samples)
        long.write_bytes(content[:1024] + repeated.tobytes())
        scan = compare(long)
    others = ["gain(kind=agc)", "background(kind=svd)", "migrate(velocity_m_per_ns=0.1)"]
    for text in [*(name for name in STEPS if name != "migrate"), *others]:
        work = partial(apply_steps, scan, parse_steps(text), threads=usable_cores())
        print(f"  {text}: {timed_ms(work)[0]:.0f} ms")


def random_wire(chance: np.random.Generator) -> tuple[BScan, dict[str, Any]]:
    permittivity, depth = np.exp(chance.uniform(np.log([3, 0.05]), np.log([22, 0.25])))
    depth = 0.002 * round(depth / 0.002)
    wire: dict[str, Any] = {
        "ghz": chance.uniform(1, 1.6),
        "receiver": chance.choice([0.1, 0.12, 0.14]),
        "permittivity": permittivity,
        "conductivity": permittivity * chance.uniform(0, 0.002),
        "x": 0.002 * chance.integers(100, 150),
        "y": round(0.35 - depth, 3),
        "depth": depth,
        "radius": chance.uniform(0.003, 0.01),
        "material": chance.choice(["pec", "plastic"]),
    }
    scene = parse_scene(SCENE.format(**wire), "wire.in")[0]
    scan = simulate_scene(scene, 30, threads=usable_cores()).scan
    return replace(scan, data=scan.data[::8], dt_ns=8 * scan.dt_ns), wire


def misfit(
    scan: BScan, wire: dict[str, Any], noise: float, chance: np.random.Generator
) -> list[float]:
    """The relative errors of velocity and depth. `noise` is a share of the echo's peak."""
    velocity = LIGHT_M_PER_NS / wire["permittivity"] ** 0.5
    peak = np.abs(scan.data - np.median(scan.data, axis=1, keepdims=True)).max()
    noisy = scan.data + chance.normal(0, noise * peak, scan.data.shape).astype(np.float32)
    apex_ns = 2**0.5 / wire["ghz"] + 2 * wire["depth"] / velocity
    click = wire["x"] + chance.uniform(-0.025, 0.025), apex_ns + chance.uniform(-0.4, 0.4)
    try:
        fit = fit_hyperbola(replace(scan, data=noisy), *click)
    except InputError:
        return [np.inf, np.inf]
    return [abs(fit.velocity_m_per_ns / velocity - 1), abs(fit.depth_m / wire["depth"] - 1)]


def hyperbolas(scenes: int, seed: int) -> None:
    chance = np.random.default_rng(seed)
    wires = [random_wire(chance) for _ in range(scenes)]
    thin = np.array([wire["radius"] < wire["depth"] / 15 for _, wire in wires])
    for noise in (0, 0.1, 0.3):
        errors = np.array([misfit(scan, wire, noise, chance) for scan, wire in wires])
        for name, group in (("under", errors[thin]), ("over", errors[~thin])):
            (velocity, depth), worst = np.median(group, axis=0), group.max(axis=1)
            print(
                f"noise {noise:.0%}, radius {name} 1/15 of the depth: "
                f"{(worst < 0.05).sum()} of {len(group)} within 5%, median errors "
                f"{velocity:.1%} in velocity and {depth:.1%} in depth, "
                f"worst {worst[worst < np.inf].max():.1%}, {np.isinf(worst).sum()} not found"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    timing, fitting = commands.add_parser("speed"), commands.add_parser("hyperbolas")
    timing.add_argument("path", type=Path)
    timing.add_argument("--traces", type=int, default=50_000)
    timing.set_defaults(run=speed)
    fitting.add_argument("--scenes", type=int, default=100)
    fitting.add_argument("--seed", type=int, default=7)
    fitting.set_defaults(run=hyperbolas)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
