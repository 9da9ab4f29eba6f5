from pathlib import Path

import numpy as np
import pytest

from ml.core.items import Item
from ml.radar.simulation.scenefile import parse_scene

SMALL = """\
#title: A wire in sand
#domain: 0.2 0.16 0.002
#dx_dy_dz: 0.002 0.002 0.002
#time_window: 2e-9
#material: 4 0.01 1 0 sand
#waveform: ricker 1 2e9 pulse
#hertzian_dipole: z 0.04 0.12 0 pulse
#rx: 0.06 0.12 0 rx1 Ez
#src_steps: 0.01 0 0
#rx_steps: 0.01 0 0
#box: 0 0 0 0.2 0.12 0.002 sand
#cylinder: 0.1 0.07 0 0.1 0.07 0.002 0.006 pec
"""


@pytest.fixture
def text():
    """The small scene's text, with each line given put in place of its command's, or at the end."""

    def changed(*lines):
        commands = {line.split(":")[0]: line for line in SMALL.splitlines()}
        return "\n".join((commands | {line.split(":")[0]: line for line in lines}).values())

    return changed


@pytest.fixture
def scene(text):
    return lambda *lines: parse_scene(text(*lines), "wire.in")[0]


@pytest.fixture
def item(text, tmp_path):
    def write(*lines, name="wire.in", encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.in"
        path.write_text(text(*lines), encoding)
        return Item.from_path(path, name)

    return write


@pytest.fixture(
    params=sorted((Path(__file__).parent / "scenes").glob("*.in")), ids=lambda p: p.stem
)
def recorded(request):
    """One of our scenes, and what gprMax 4.0.1 gave for it: "rx1/Ez" as (samples, traces)."""
    with np.load(request.param.with_suffix(".npz")) as outputs:
        return Item.from_path(request.param), dict(outputs)


@pytest.fixture
def error():
    """Relative L2, where a reference of zeros must be met exactly."""

    def relative(found, expected):
        expected = expected.astype(float)
        assert found.shape == expected.shape
        return np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1e-300)

    return relative
