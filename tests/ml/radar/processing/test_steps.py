from dataclasses import replace

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.radar.processing import migration
from ml.radar.processing.step_params import STEPS
from ml.radar.scan import LIGHT_M_PER_NS, BScan
from tests.ml.radar.processing.planted import TIMES, line, pulse, run

EVERY = [*STEPS, "gain(sec)", "gain(agc)", "background(svd)", "background(traces=5)"]


def noise(shape=(60, 30), seed=0):
    return BScan(np.random.default_rng(seed).normal(5, 3, shape).astype(np.float32), 0.1, 0.02)


def mirrored_means(data, size):
    padded = np.pad(data, [(size // 2,) * 2, (0, 0)], "symmetric")
    return np.array([padded[top : top + size].mean(axis=0) for top in range(len(data))])


@pytest.mark.parametrize("step", EVERY)
def test_a_step_runs_on_its_defaults_and_leaves_its_input_alone(step):
    scan = line((2, 0.6), noise=0.01)
    scan.data.flags.writeable = False
    done = run(scan, step)
    assert done.data.dtype == np.float32 and np.isfinite(done.data).all()


def test_threads_change_nothing():
    scan, steps = noise((512, 4200)), "dewow, bandpass, gain(agc)"
    assert (run(scan, steps, threads=2).data == run(scan, steps).data).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", [*EVERY, "migrate(velocity_m_per_ns=0.1)"])
def test_a_tiny_blank_or_huge_valued_scan_gives_numbers_or_a_message(step):
    scans = [
        noise((2, 1)),
        noise((3, 9)),
        noise((50, 1)),
        replace(noise(), data=np.zeros((60, 30))),
    ]
    for scan in [*scans, replace(noise(), data=noise().data * 1e16)]:
        try:
            assert np.isfinite(run(scan, step).data).all()
        except InputError as error:
            assert error.field == "steps"


def test_a_step_that_is_switched_off_does_nothing():
    assert (run(noise(), "dewow(enabled=false)").data == noise().data).all()


@pytest.mark.parametrize("before", ["", "background,", "crop(from_ns=8),"])
def test_time_zero_is_set_by_the_direct_wave_even_after_that_was_removed(before):
    scan = replace(line((2, 0.6), noise=0.05), separation_m=0.15)
    done = run(replace(scan, data=scan.data + 500), f"{before} time_zero")
    echo_ns = done.times_ns[-330:][done.data[-330:, 100].argmax()]
    assert echo_ns == pytest.approx(12 + 0.15 / LIGHT_M_PER_NS, abs=0.11)
    assert "crop" in before or abs(done.start_ns) <= 0.05


def test_time_zero_can_be_given_and_says_when_it_finds_nothing():
    done = run(noise(), "time_zero(at_ns=1.02)")
    assert (done.data == noise().data[10:]).all() and done.start_ns == pytest.approx(-0.02)
    assert "no direct wave" in run(noise(), "time_zero").notes[0]


def test_a_crop_keeps_the_axes_and_the_coordinates_in_step():
    scan = replace(noise(), start_m=1, coordinates=np.arange(90).reshape(30, 3))
    done = run(scan, "crop(from_m=1.06, to_m=1.14, from_ns=0.3, to_ns=0.7)")
    assert (done.data == scan.data[3:8, 3:8]).all()
    assert (done.start_m, done.start_ns, done.coordinates[0, 0]) == pytest.approx((1.06, 0.3, 9))
    with pytest.raises(InputError, match=r"runs from 1 to 1\.58"):
        run(scan, "crop(from_m=5)")


def test_dewow_subtracts_a_running_mean_and_by_itself_keeps_the_pulse():
    data = noise().data
    done = run(noise(), "dewow(window_ns=0.9)")
    np.testing.assert_allclose(done.data, data - mirrored_means(data, 9), atol=1e-5)
    drifting = BScan(np.float32(pulse(15) + 20 + 5 * np.cos(np.pi * TIMES / 40)), 0.1)
    assert np.abs(run(drifting, "dewow").data - pulse(15)).max() < 0.1


@pytest.mark.parametrize(
    ("mhz", "kept"), [(50, 0), (200, 0.5), (400, 0.992), (800, 0.5), (3000, 0)]
)
def test_the_band_pass_has_butterworths_response_and_no_delay(mhz, kept):
    wave = np.sin(2 * np.pi * mhz / 1000 * np.arange(1999)[:, None] * 0.1)
    done = run(BScan(np.float32(wave + 100), 0.1), "bandpass(low_mhz=200, high_mhz=800)")
    np.testing.assert_allclose(done.data[500:-500], kept * wave[500:-500], atol=2e-3)


def test_a_band_above_the_sampling_is_refused():
    with pytest.raises(InputError, match="nothing above 5000 MHz"):
        run(noise(), "bandpass(low_mhz=6000)")


def test_power_gain_counts_periods_from_time_zero_up_to_its_ceiling():
    scan = replace(line((2, 0.6), noise=0.01), antenna_mhz=500)
    gains = run(scan, "gain(power=2, max_db=40)").data[:, 0] / scan.data[:, 0]
    assert gains[[0, 40, 130, 399]] == pytest.approx([1, 1, 25, 100], rel=0.01)


def test_sec_gain_finds_a_planted_loss():
    fading = 10 ** (-0.8 * TIMES / 20) / np.maximum(TIMES / 2, 1)
    scan = BScan(np.float32((noise((400, 60)).data - 5) * fading), 0.1, antenna_mhz=500)
    done = run(scan, "gain(sec)")
    assert done.steps[0].db_per_ns == pytest.approx(0.8, abs=0.03)
    assert done.data[300:].std() == pytest.approx(done.data[:100].std(), rel=0.1)


def test_agc_divides_by_the_running_rms():
    data = noise().data
    expected = data / np.sqrt(mirrored_means(data**2, 11))
    np.testing.assert_allclose(run(noise(), "gain(agc, window_ns=1.1)").data, expected, rtol=1e-5)


def test_the_mean_background_is_of_the_line_or_of_the_neighbours():
    data = noise().data
    np.testing.assert_allclose(run(noise(), "background").data.T, data.T - data.mean(1), atol=1e-5)
    nearby = run(noise(), "background(traces=7)").data
    np.testing.assert_allclose(nearby, data - mirrored_means(data.T, 7).T, atol=1e-5)


@pytest.mark.parametrize("shape", [(60, 30), (30, 60)])
def test_svd_and_whitening_match_their_definitions(shape):
    data = noise(shape).data.astype(float)
    u, s, vt = np.linalg.svd(data, full_matrices=False)
    done = run(noise(shape), "background(svd, components=2)")
    np.testing.assert_allclose(done.data, u[:, 2:] * s[2:] @ vt[2:], atol=1e-4)
    x = data - data.mean(axis=0)
    d, v = np.linalg.eigh(x.T @ x)
    expected = x @ v @ np.diag((d + 10) ** -0.5) @ v.T
    np.testing.assert_allclose(run(noise(shape), "whiten").data, expected, atol=1e-5)


@pytest.mark.parametrize("empty_traces", [200, 7])
def test_the_empty_scan_goes_through_the_same_earlier_steps(empty_traces):
    earlier = "time_zero, dewow, crop(from_m=1, to_m=3, to_ns=30), bandpass"
    scan, empty = line((2, 0.6)), line(traces=empty_traces)
    done = run(scan, f"{earlier}, background(empty)", empty=empty)
    echo = replace(scan, data=scan.data - line().data)
    np.testing.assert_allclose(done.data, run(echo, done.steps[:-1]).data, atol=1e-5)


@pytest.mark.parametrize(
    ("steps", "empty", "message"),
    [
        ("background(empty)", None, "needs an empty scan"),
        ("background(empty)", replace(line(), dt_ns=0.2), "0.2 ns between samples"),
        ("background(empty)", replace(line(), data=line().data[:99]), "does not cover"),
        ("gain(agc), background(empty)", line(), "before the step gain"),
    ],
)
def test_an_empty_scan_that_cannot_be_subtracted_is_refused(steps, empty, message):
    with pytest.raises(InputError, match=message):
        run(line(), steps, empty=empty)


@pytest.mark.parametrize("before", ["", "time_zero,", "crop(from_ns=9),"])
@pytest.mark.parametrize("velocity", ["0.1", "auto"])
def test_migration_collapses_a_hyperbola_to_its_apex(before, velocity):
    done = run(line((2, 0.6)), f"background, {before} migrate(velocity_m_per_ns={velocity})")
    energy, apex_ns = done.data**2, 12 if before == "time_zero," else 15
    near = np.ix_(np.abs(done.times_ns - apex_ns) < 1.5, np.abs(done.positions - 2) < 0.09)
    assert energy[near].sum() > 0.85 * energy.sum()


def test_migration_matches_the_exact_sum_and_shows_no_seams(monkeypatch):
    data = run(line((2, 0.6), (5.1, 0.9), traces=900), "time_zero, background").data
    whole = migration.stolt(data, 4)
    monkeypatch.setattr(migration, "_BLOCK_TRACES", 1)
    assert np.linalg.norm(migration.stolt(data, 4) - whole) < 0.02 * np.linalg.norm(whole)

    data = data[::2, 60:140]
    vertical, k = np.fft.rfftfreq(1024)[1:, None], np.fft.fftfreq(256)
    recorded = np.hypot(vertical, k / 2)
    exact = np.zeros((513, 256), complex)
    for row, waves in enumerate(np.fft.fft(data, 256)):
        exact[1:] += waves * np.exp(-2j * np.pi * recorded * row) * vertical / recorded
    exact = np.fft.irfft(np.fft.ifft(exact), axis=0)[: len(data), :80]
    assert np.linalg.norm(migration.stolt(data, 2) - exact) < 0.03 * np.linalg.norm(exact)


def test_migration_asks_for_what_it_lacks():
    with pytest.raises(InputError, match="needs the trace spacing"):
        run(replace(line(), step_m=None), "migrate(velocity_m_per_ns=0.1)")
    with pytest.raises(InputError, match="Give velocity_m_per_ns"):
        run(line(noise=0.1), "migrate")
