from dataclasses import replace

import numpy as np
import pytest

from ml.core.errors import InputError
from ml.radar.files.line import Line
from ml.radar.files.segy import write_segy
from ml.radar.recognition.coverage import OutOfRange, conformed, coverage_of, on_one_sampling
from tests.ml.radar.files.instrument_files import dzt, read
from tests.ml.radar.recognition.drawn import APEX_NS, scan, training_scans

PICTURE = Line(np.float32(np.eye(40)), 1.0, timed=False)


@pytest.fixture(scope="module")
def coverage():
    return coverage_of(training_scans())


@pytest.fixture(scope="module")
def benchmark(shared_data):
    return [read(p) for p in sorted((shared_data / "radar/wire-benchmark/train").rglob("*.out"))]


def changed(function, line=None):
    line = line or scan(0.15)
    return replace(line, data=np.float32(function(line.data)))


def test_a_scan_like_the_training_scans_is_left_as_it_is(coverage):
    line = conformed(scan(0.15), coverage)
    assert (line.data == scan(0.15).data).all() and line.start_ns == 0 and not line.notes


@pytest.mark.parametrize(
    "sampling",
    [
        {"dt_ns": 0.005, "samples": 1600},
        {"dt_ns": 0.0273, "samples": 294},
        {"dt_ns": 0.08, "samples": 101},
        {"step_m": 0.0025, "traces": 117},
        {"step_m": 0.0108, "traces": 28},
        {"samples": 500},
        {"samples": 180},
        {"late_ns": 2.013, "samples": 260},
        {"late_ns": -0.3},
    ],
    ids=str,
)
def test_resampling_recovers_the_scan_on_its_own_axes(coverage, sampling):
    line = conformed(scan(0.15, noise=0, start_m=7, start_ns=-1, **sampling), coverage)
    late_ns = sampling.get("late_ns", 0)
    assert (line.dt_ns, line.step_m, len(line.data)) == (0.04, 0.01, 200) and line.notes
    expected = scan(0.15, noise=0, traces=line.data.shape[1]).data
    assert np.abs(line.data - expected).max() < (5 if late_ns else 0.5)  # of 1,000
    row, column = np.unravel_index(line.data[60:].argmax(), line.data[60:].shape)
    assert line.positions[column] == pytest.approx(7.15)
    assert line.times_ns[60 + row] == pytest.approx(APEX_NS - 1 + late_ns, abs=0.005)


def test_finer_sampling_does_not_fold_interference_into_the_band(coverage):
    fine = scan(0.15, noise=0, dt_ns=0.005, samples=1600)
    hum = 5 * np.sin(2 * np.pi * 26.5 * fine.times_ns)[:, None]  # which a stride makes 1.5 GHz
    line = conformed(changed(lambda data: data + hum, fine), coverage)
    assert np.abs(line.data - scan(0.15, noise=0).data)[12:-12].max() < 0.1


def test_an_offset_is_removed_and_a_wrong_header_is_ignored(coverage):
    line = conformed(changed(lambda data: data + 2048, scan(0.15, antenna_mhz=100)), coverage)
    assert np.abs(line.data - scan(0.15).data).max() < 0.2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (scan(0.15, mhz=900, late_ns=1, antenna_mhz=1500), "frequency"),
        (scan(0.15, mhz=2300), "frequency"),
        (scan(0.15, dt_ns=0.16, samples=50), "too coarse"),
        (scan(0.15, step_m=0.03), "too coarse"),
        (scan(0.15, traces=12), "too few traces"),
        (scan(0.05, step_m=0.002), "too few traces"),
        (scan(0.15, samples=120), "window is too short"),
        (scan(0.15, late_ns=3), "window is too short"),
        (changed(lambda data: data * 4), "another scale"),
        (changed(lambda data: data / 1000), "another scale"),
        (changed(np.negative), "polarity"),
        (changed(lambda data: data * np.maximum(np.arange(200) / 40, 1)[:, None]), "gain"),
        (scan(0.15, noise=5), "more noise"),
        (scan(0.15, direct=0), "direct wave"),
        (changed(np.zeros_like), "blank"),
        (changed(np.ones_like), "blank"),
        (replace(scan(0.15, traces=90), step_m=None), "Set step_m"),
        (PICTURE, "is a picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsound_scan_is_refused_with_its_reason(coverage, line, reason):
    with pytest.raises(OutOfRange, match=reason):
        conformed(line, coverage)


def test_a_missing_spacing_is_assumed_for_the_usual_length_and_said(coverage):
    line = conformed(replace(scan(0.15), step_m=None), coverage)
    assert line.step_m == 0.01 and "assumed" in line.notes[0]


def test_a_relative_model_takes_any_scale_but_not_any_frequency():
    coverage = coverage_of(training_scans(), relative=True)
    line = conformed(changed(lambda d: -30 * d, scan(0.15, late_ns=2, samples=260)), coverage)
    assert line.start_ns == pytest.approx(2, abs=0.02)
    for odd, reason in ((scan(mhz=800, late_ns=1), "frequency"), (scan(noise=200), "noise")):
        with pytest.raises(OutOfRange, match=reason):
            conformed(odd, coverage)


def test_a_model_of_pictures_takes_any_size_and_nothing_else():
    coverage, wide = coverage_of([PICTURE]), changed(lambda data: np.tile(data, 9), PICTURE)
    assert conformed(wide, coverage) is wide and not coverage.is_long(wide)
    for odd, reason in ((scan(), "learned from pictures"), (changed(np.ones_like, wide), "blank")):
        with pytest.raises(OutOfRange, match=reason):
            conformed(odd, coverage)


def test_the_same_data_as_segy_or_dzt_is_accepted(tmp_path):
    def drawn(**more):  # on the sampling that the DZT writer gives
        return scan(0.15, samples=512, dt_ns=20 / 512, **more)

    coverage, line = coverage_of([drawn(seed=seed) for seed in range(1, 5)]), drawn()
    write_segy(tmp_path / "a.sgy", line)
    saved = read(dzt(tmp_path / "a.dzt", np.rint(line.data), per_metre=100))
    for same in (read(tmp_path / "a.sgy"), saved, replace(line, dt_ns=0.039)):
        assert np.abs(conformed(same, coverage).data - line.data)[2:].max() <= 0.5


def test_training_scans_are_put_on_one_sampling_and_keep_their_lengths():
    scans = [scan(traces=30), scan(traces=70), scan(dt_ns=0.01, samples=900), scan(samples=190)]
    lines = on_one_sampling(scans, list("abcd"))
    assert [line.data.shape for line in lines] == [(190, 30), (190, 70), (190, 30), (190, 30)]
    coverage = coverage_of(lines)
    assert not any(coverage.is_long(conformed(line, coverage)) for line in scans)


@pytest.mark.parametrize(
    "odd",
    [
        PICTURE,
        scan(mhz=400, late_ns=2),
        scan(samples=60),
        scan(step_m=0.05),
        changed(np.zeros_like),
    ],
)
def test_training_names_the_odd_file(odd):
    with pytest.raises(InputError, match=r"^odd\.out"):
        on_one_sampling([odd, scan(), scan(), scan()], ["odd.out", "a", "b", "c"])


def test_two_dozen_benchmark_scans_cover_the_rest(benchmark):
    coverage = coverage_of(benchmark[:24])
    assert not any(conformed(line, coverage).notes for line in benchmark[24:])


def test_the_benchmark_takes_gprmax_and_refuses_the_instruments(benchmark, shared_data):
    coverage, radar = coverage_of(benchmark), shared_data / "radar"
    fine = read(radar / "gprmax/damp_plastic_merged.out")
    assert np.abs(conformed(fine, coverage).data - fine.data[:-1:8]).max() < 0.1
    for name in ("XLINE00.DT1", "FILE____032.DZT", "rgpr_test.sgy", "ten_col.rd3"):
        with pytest.raises(OutOfRange, match=r"^Its pulse has a frequency"):
            conformed(read(radar / "instruments" / name), coverage)
