import hashlib
import io
import json
import random

import h5py
import numpy as np
import pytest
from PIL import Image

import mercek
from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.inputs import with_sides
from ml.radar.files.reading import inspect_scan, read_scan, rescaled
from tests.ml.radar.files.instrument_files import (
    WRITERS,
    dt1,
    dzt,
    gprmax,
    mala,
    read,
    samples,
    segy,
)

REAL = ["FILE____032.DZT", "XLINE00.DT1", "ten_col.rd3", "rgpr_test.sgy"]


@pytest.mark.parametrize("name", REAL)
def test_a_real_file_is_converted_with_its_shape_dt_and_checksum(shared_data, tmp_path, name):
    folder = shared_data / "radar" / "instruments"
    expected = json.loads((folder / "expected.json").read_text())[name]
    mercek.run("radar.process", folder / name, out=tmp_path)
    with h5py.File(tmp_path / "bscan.out") as file:
        data, dt = file["rxs/rx1/Ez"][()], file.attrs["dt"]
    assert data.shape == (expected["samples"], expected["traces"])
    assert dt * 1e9 == pytest.approx(expected["dt_ns"], rel=1e-12)
    checksum = hashlib.sha256(data[2:].astype("<f8").tobytes()).hexdigest()
    assert checksum == expected["sha256_rows_2_on"]


def test_real_files_give_their_spacing_antenna_and_gps(shared_data):
    gssi, sensoft, ramac, exported = (read(shared_data / "radar/instruments" / n) for n in REAL)
    assert (gssi.step_m, gssi.antenna_mhz) == (0.02, 400)
    assert (sensoft.step_m, sensoft.separation_m) == pytest.approx((0.6096, 0.9144))
    assert ramac.step_m is None and "TIMEWINDOW" in ramac.notes[0]
    assert ramac.coordinates[6] == pytest.approx([75.63203, -35.98767333333, 2663.65])
    assert exported.step_m == pytest.approx(0.25)


def test_both_of_gprmaxs_merged_layouts_are_read(shared_data):
    new = read(shared_data / "radar/gprmax/dry_pec_merged.out")
    old = read(shared_data / "radar/gprmax/dry_pec_v3layout_merged.out")
    assert new.simulated and (new.data == old.data).all() and new.dt_ns == old.dt_ns
    assert (new.start_m, new.step_m, new.separation_m, old.step_m) == (0.1, 0.01, 0.04, None)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_read_by_its_name_when_its_path_has_no_suffix(tmp_path, name):
    path = WRITERS[name](tmp_path / name, samples())
    sides = with_sides(path).sides
    hashed = path.rename(tmp_path / "0af3")
    item = Item(name, "", lambda: hashed, sides=sides)
    data = read_scan(item).data
    assert data.dtype == np.float32 and (data[2:] == samples()[2:]).all()
    info, thumbnail = inspect_scan(item)
    assert info["summary"].startswith("12 traces × 40 samples, ")
    assert Image.open(io.BytesIO(thumbnail)).format == "JPEG"


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("kilobytes", [None, 128])
def test_each_dzt_channel_has_its_own_samples_window_and_antenna(tmp_path, bits, kilobytes):
    channels = samples(bits), samples(bits, seed=1)
    path = dzt(tmp_path / "a.DZT", *channels, bits=bits, kilobytes=kilobytes)
    for index, data in enumerate(channels):
        scan = read(path, index, exact=True)
        assert (scan.data[2:] == data[2:]).all() and (scan.data[:2] == data[2]).all()
        assert (scan.dt_ns, scan.antenna_mhz) == (0.5 * (index + 1), 800 / (index + 1))
    with pytest.raises(InputError, match="no channel 2: it has channels 0 to 1"):
        read(path, 2)


def test_32_bit_samples_are_converted_without_rounding(tmp_path):
    data = samples(32)
    mercek.run("radar.process", mala(tmp_path / "a.rd7", data), out=tmp_path / "out")
    with h5py.File(tmp_path / "out/bscan.out") as file:
        assert (file["rxs/rx1/Ez"][()] == data).all()
    assert (read(tmp_path / "out/bscan.out").data == data.astype(np.float32)).all()


def test_a_line_recorded_by_the_clock_has_no_spacing(tmp_path):
    assert read(dzt(tmp_path / "a.dzt", samples(), per_metre=0)).step_m is None
    flags = {"TIME FLAG": 1, "DISTANCE FLAG": 0}
    assert read(mala(tmp_path / "a.rd3", samples(), **flags)).step_m is None


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.lower().replace("\r\n", "\n").encode("utf-8-sig"),
        lambda text: text.replace(".", ",").replace(":", " : ").encode("utf-16"),
    ],
)
def test_a_header_is_read_however_it_was_saved(tmp_path, saved):
    path = mala(tmp_path / "a.rd3", samples())
    header = path.with_suffix(".rad").rename(tmp_path / "A.RAD")
    header.write_bytes(saved(header.read_bytes().decode()))
    scan = read(path)
    assert (scan.dt_ns, scan.step_m, scan.antenna_mhz, scan.separation_m) == (0.4, 0.05, 1200, 0.06)


@pytest.mark.parametrize("kind", ["<i2", "<f4"])
def test_dt1_positions_are_turned_into_metres(tmp_path, kind):
    scan = read(dt1(tmp_path / "a.DT1", samples(), kind))
    assert (scan.data == samples()).all() and scan.dt_ns == 2.5
    assert (scan.start_m, scan.step_m) == pytest.approx((3.048, 0.1524))
    unknown = read(dt1(tmp_path / "a.DT1", samples(), **{"POSITION UNITS": "s"}))
    assert unknown.step_m is None and "not a known length" in unknown.notes[0]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["f4", "i2", "i4"])
def test_segy_is_read_in_either_byte_order(tmp_path, order, kind):
    scan = read(segy(tmp_path / "a.segy", samples(), order, kind))
    assert (scan.data == samples()).all() and (scan.dt_ns, scan.step_m) == pytest.approx(
        (0.4, 0.25)
    )


def test_segy_with_no_sample_interval_says_so(tmp_path):
    content = bytearray(segy(tmp_path / "a.sgy", samples()).read_bytes())
    content[3216:3218] = bytes(2)
    (tmp_path / "a.sgy").write_bytes(content)
    scan = read(tmp_path / "a.sgy")
    assert not scan.timed and "no scale" in scan.notes[0]


def test_the_strongest_component_of_a_model_is_read(tmp_path):
    scan = read(gprmax(tmp_path / "a.h5", samples() * 0, Ey=samples(), Hx=samples() * 9))
    assert (scan.data == samples()).all() and "Ey" in scan.notes[0]


def test_a_picture_has_no_scale_until_it_is_given_one(tmp_path):
    Image.fromarray(np.uint8([[100, 100, 110], [100, 90, 100]])).save(tmp_path / "a.png")
    scan = read(tmp_path / "a.png")
    assert scan.data.tolist() == [[0, 0, 10], [0, -10, 0]] and "no scale" in scan.notes[0]
    scaled = rescaled(scan, window_ns=50, length_m=3)
    assert (scaled.dt_ns, scaled.step_m, scaled.notes) == (25, 1.5, ())


def test_dzg_fixes_are_interpolated_to_the_traces(tmp_path):
    (tmp_path / "a.DZG").write_text(
        "$GSSIS,0,-1\n$GPGGA,1,0000.0,N,00000.0,E,0,0,0,0,M\n"
        "$GSSIS,2,-1\n$GNGGA,1,3330.0,S,17959.4,E,1,8,1.0,10.0,M\n"
        "$GSSIS,6,-1\n$GNGGA,2,3336.0,S,17958.2,W,4,8,1.0,14.0,M\n"
    )
    scan = read(dzt(tmp_path / "a.dzt", samples()))
    assert scan.coordinates[4] == pytest.approx([-33.55, -179.99, 12])
    assert scan.coordinates[0] == pytest.approx([-33.45, 179.97, 8])
    assert np.isnan(scan.coordinates[11]).all() and "beyond the fixes" in scan.notes[0]


def test_a_gps_file_without_fixes_is_a_note_and_not_an_error(tmp_path):
    (tmp_path / "a.cor").write_bytes(b"\xff\x00 nothing")
    scan = read(mala(tmp_path / "a.rd3", samples()))
    assert scan.coordinates is None and "a.cor holds no GPS fix" in scan.notes[0]


@pytest.mark.parametrize(("name", "side"), [("a.rd3", "a.rad"), ("a.DT1", "a.HD")])
def test_a_missing_header_is_named(tmp_path, name, side):
    WRITERS[name](tmp_path / name, samples())
    (tmp_path / side).unlink()
    with pytest.raises(InputError, match=f"{name} needs its header, {side}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"LAST TRACE": 13}, "cut short.* 12 traces, and a.rad says 13"),
        ({"FREQUENCY": "fast"}, "a.rad gives FREQUENCY as 'fast'"),
        ({"FREQUENCY": ""}, "a.rad has no FREQUENCY"),
        ({"SAMPLES": "40.5"}, "not a whole number"),
        ({"FREQUENCY": "2,500.0", "DISTANCE INTERVAL": "1,250"}, "could be 1.25 or 1250"),
    ],
)
def test_a_header_that_does_not_fit_names_its_line(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read(mala(tmp_path / "a.rd3", samples(), **changes))


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_off_empty_or_wrong_file_is_refused_by_name(tmp_path, name):
    path = WRITERS[name](tmp_path / name, samples())
    whole = path.read_bytes()
    for content in (whole[:-7], whole[:101], b"", b"Site notes, in words.\n" * 301):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"^{name} (is|holds) "):
            read(path)


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_bytes_give_a_sound_scan_or_an_input_error(tmp_path, name):
    WRITERS[name](tmp_path / name, samples(shape=(8, 4)))
    files, chance = (
        {path: path.read_bytes() for path in sorted(tmp_path.iterdir())},
        random.Random(0),
    )
    for _ in range(250):
        path = chance.choice(list(files))
        damaged = bytearray(files[path])
        used = [at for at, byte in enumerate(damaged) if byte]
        for at in chance.sample(used, 3):
            damaged[min(at + chance.randrange(2), len(damaged) - 1)] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            json.dumps(inspect_scan(with_sides(tmp_path / name))[0], allow_nan=False)
        except InputError as error:
            assert "a." in str(error)
        path.write_bytes(files[path])


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, way):
    other, path = gprmax(tmp_path / "other.out", samples()), tmp_path / "a.out"
    with h5py.File(path, "w") as file:
        file.attrs["dt"] = 1e-12
        if way == "link":
            file["rxs"] = h5py.ExternalLink(other, "rxs")
        elif way == "storage":
            file.create_dataset("rxs/rx1/Ez", (8, 4), "u1", external=[(other, 0, 32)])
        else:
            layout = h5py.VirtualLayout((40, 12), "f4")
            layout[:] = h5py.VirtualSource(other, "rxs/rx1/Ez", (40, 12))
            file.create_virtual_dataset("rxs/rx1/Ez", layout)
    with pytest.raises(InputError, match="never opened"):
        read(path)


@pytest.mark.parametrize(
    ("traces", "message"), [(limits.RADAR_TRACES + 1, "The limits are"), (1000, "not written")]
)
def test_a_size_that_hdf5_only_claims_is_refused(tmp_path, traces, message):
    with h5py.File(tmp_path / "a.out", "w") as file:
        file.attrs["dt"] = 1e-12
        file.create_dataset("rxs/rx1/Ez", (1000, traces), "f4", chunks=(10, 10))
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.out")


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    data = samples() * 1.0
    data[5, 6] = np.nan
    with pytest.raises(InputError, match=r"not numbers.*trace 7"):
        read(gprmax(tmp_path / "a.out", data))
