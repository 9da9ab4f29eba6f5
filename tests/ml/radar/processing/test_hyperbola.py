from dataclasses import replace

import numpy as np
import pytest
from scipy.special import hankel2

from ml.core.errors import InputError
from ml.radar.processing.echoes import half_space
from ml.radar.processing.hyperbola import fit_hyperbola
from ml.radar.scan import LIGHT_M_PER_NS
from ml.radar.simulation.scenefile import parse_scene
from ml.radar.simulation.solve import simulate_scene
from tests.ml.radar.files.instrument_files import read
from tests.ml.radar.processing.planted import line, pulse, run

SCENE = """#domain: 0.5 0.4 0.002
#dx_dy_dz: 0.002 0.002 0.002
#time_window: 8e-9
#waveform: ricker 1 1.2e9 pulse
#hertzian_dipole: z 0.08 0.3 0 pulse
#rx: 0.12 0.3 0
#src_steps: 0.014 0 0
#rx_steps: 0.014 0 0
#material: {permittivity} 0.005 1 0 soil
#material: 3 0 1 0 plastic
#box: 0 0 0 0.5 0.3 0.002 soil
#cylinder: 0.23 {y} 0 0.23 {y} 0.002 0.006 {material}
"""


def check(fit, depth_m, permittivity):
    assert fit.depth_m == pytest.approx(depth_m, rel=0.05)
    assert fit.velocity_m_per_ns == pytest.approx(LIGHT_M_PER_NS / permittivity**0.5, rel=0.05)


@pytest.mark.parametrize("steps", ["", "time_zero, dewow, bandpass, background, gain"])
@pytest.mark.parametrize(
    ("name", "depth_m", "permittivity"), [("dry_pec", 0.15, 3), ("damp_plastic", 0.12, 8)]
)
def test_gprmaxs_wires_are_found_within_5_percent(shared_data, steps, name, depth_m, permittivity):
    scan = run(read(shared_data / f"radar/gprmax/{name}_merged.out"), steps)
    strongest = fit_hyperbola(scan, None, None)
    check(strongest, depth_m, permittivity)
    check(fit_hyperbola(scan, 0.22, strongest.time_ns + 0.5), depth_m, permittivity)
    assert strongest.position_m == pytest.approx(0.25, abs=0.002)


def test_gprmaxs_empty_soil_has_no_hyperbola(shared_data):
    with pytest.raises(InputError, match="No hyperbola"):
        fit_hyperbola(read(shared_data / "radar/gprmax/damp_empty_merged.out"), None, None)


@pytest.mark.parametrize(
    ("permittivity", "depth_m", "material"), [(5, 0.18, "pec"), (16, 0.11, "plastic")]
)
def test_a_simulated_wire_is_found_through_noise(permittivity, depth_m, material):
    text = SCENE.format(permittivity=permittivity, y=round(0.3 - depth_m, 3), material=material)
    scan = simulate_scene(parse_scene(text, "wire.in")[0], 22).scan
    noise = np.random.default_rng(0).normal(0, 2, scan.data.shape).astype(np.float32)
    noisy = replace(scan, data=scan.data + noise)
    check(fit_hyperbola(noisy, None, None), depth_m, permittivity)
    if material == "pec":
        known = fit_hyperbola(noisy, None, None, radius_m=0.006)
        assert (known.depth_m, known.top_m) == pytest.approx((0.18, 0.174), rel=0.02)


def test_the_half_space_field_in_air_is_a_line_sources():
    ghz, offsets = np.array([0.3, 1, 4]), np.linspace(-0.5, 0.5, 11)
    k = 2 * np.pi * ghz[:, None] / LIGHT_M_PER_NS
    exact = (np.pi / 4 * hankel2(0, k * np.hypot(offsets, 0.3))) ** 2 * np.exp(0.6j * k)
    np.testing.assert_allclose(half_space(ghz, offsets, 0.3, LIGHT_M_PER_NS, 0), exact, rtol=2e-3)


@pytest.mark.parametrize(("velocity", "depth_m"), [(0.06, 0.4), (0.1, 1.1), (0.16, 0.5)])
def test_a_planted_curve_is_recovered_on_the_scans_own_axes(velocity, depth_m):
    scan = run(line((2, depth_m), velocity=velocity, noise=0.1), "crop(from_m=0.5, from_ns=5)")
    apex_ns = 3 + 2 * depth_m / velocity
    fit = fit_hyperbola(scan, 2.12, apex_ns - 1.5)
    found = fit.position_m, fit.time_ns, fit.depth_m, fit.velocity_m_per_ns, fit.zero_ns
    assert found == pytest.approx((2, apex_ns, depth_m, velocity, 3), rel=0.02)
    curve_ns = 3 + 2 * np.hypot(np.array(fit.curve_m) - 2, depth_m) / velocity
    assert fit.curve_ns == pytest.approx(curve_ns, abs=0.15)


def test_a_click_chooses_among_the_hyperbolas_of_a_long_line():
    scan = line((3, 0.5), (150, 0.8), (151.5, 0.4), traces=10_000, noise=0.05)
    for position, depth_m in ((150, 0.8), (151.5, 0.4)):
        fit = fit_hyperbola(scan, position + 0.1, 4 + 20 * depth_m)
        assert (fit.position_m, fit.depth_m) == pytest.approx((position, depth_m), abs=0.015)
    assert fit_hyperbola(scan, 3.05, None).depth_m == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("gain", ["gain(power=2)", "gain(agc)"])
def test_the_apex_is_found_when_a_gain_has_made_the_limbs_stronger(gain):
    fit = fit_hyperbola(run(line((2, 0.4), noise=0.001), f"background, {gain}"), None, None)
    assert (fit.position_m, fit.time_ns) == pytest.approx((2, 11), rel=0.03)


def test_a_scan_with_no_direct_wave_is_taken_to_start_at_time_zero():
    scan = line((0.5, 1), traces=50)
    bare = replace(scan, data=(scan.data - line(traces=50).data)[30:])
    fit = fit_hyperbola(bare, None, None)
    assert (fit.zero_ns, fit.depth_m) == pytest.approx((0, 1), abs=0.02)


@pytest.mark.parametrize("layer", [0, pulse(17), pulse(11 + np.arange(200) * 0.06)])
def test_noise_and_layers_are_not_hyperbolas(layer):
    scan = line(noise=0.1)
    for click in ((None, None), (2, 20)):
        with pytest.raises(InputError, match="No hyperbola"):
            fit_hyperbola(replace(scan, data=np.float32(scan.data + layer)), *click)


def test_a_fit_asks_for_what_it_lacks():
    with pytest.raises(InputError, match="trace spacing"):
        fit_hyperbola(replace(line(), step_m=None), 2, 20)
    with pytest.raises(InputError, match="9 m is outside the scan"):
        fit_hyperbola(line(), 9, 20)
