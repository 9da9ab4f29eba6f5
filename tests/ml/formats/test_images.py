import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.images import inspect_image, read_image, read_srgb

READERS = (read_image, read_srgb, inspect_image)
DEEP = np.random.default_rng(0).integers(0, 65536, (24, 40, 3), dtype=np.uint16)
RGB = (DEEP >> 8).astype(np.uint8)
ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def saved(image, kind, **options):
    file = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def png(width, height, depth, colour, rows, **chunks):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    data = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": pixels, "IEND": b""}.items():
        chunk = name.encode() + body
        data += struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data


def deep_png(**chunks):
    return png(40, 24, 16, 2, [row.astype(">u2").tobytes() for row in DEEP], **chunks)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float))


def from_adobe_rgb(pixels):
    """The published primaries and curves of Adobe RGB (1998) and sRGB."""
    matrix = np.array([[1.39836, -0.39836, 0], [0, 1, 0], [0, -0.04293, 1.04293]])
    linear = ((pixels / 255) ** (563 / 256) @ matrix.T).clip(0, 1)
    return 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


@pytest.fixture
def ordinary(shared_data):
    return shared_data / "restoration" / "ordinary-images"


def test_every_ordinary_image_has_the_pixels_that_opencv_finds(ordinary):
    paths = [path for path in ordinary.glob("*/*") if path.name != "LICENSE"]
    assert len(paths) >= 51
    for path in paths:
        picture = read_image(Item.from_path(path))
        mode = cv2.IMREAD_COLOR if path.suffix == ".jpg" else cv2.IMREAD_UNCHANGED
        expected = np.atleast_3d(cv2.imread(str(path), mode))
        pixels = np.atleast_3d(picture.pixels)
        assert (pixels.dtype, pixels.shape[:2]) == (expected.dtype, expected.shape[:2]), path
        if expected.shape[2] == 4:
            assert np.array_equal(picture.alpha, expected[..., 3]), path
        else:  # OpenCV overlooks the transparent level of a grey PNG
            assert (picture.alpha is None) == (path.name != "tbwn0g16.png"), path
        if path.name == "tiff_16bit_RGBa.tiff":  # and leaves alpha multiplied in
            pixels = np.rint(pixels * (picture.alpha[..., None] / 65535)).astype(np.uint16)
        if path.name == "multipage.tiff":  # and makes a 1-bit palette grey
            with tifffile.TiffFile(path) as file:
                expected = (
                    file.pages[0].colormap.T[file.pages[0].asarray().astype(int)][..., ::-1] >> 8
                )
        error = np.abs(pixels.astype(np.int32) - expected[..., :3][..., ::-1])
        assert error.max() <= (2 if path.suffix == ".jpg" else 0), path


def test_the_three_readers_agree_on_every_small_ordinary_image(ordinary):
    for path in ordinary.glob("p[ni]*/*.*"):
        item = Item.from_path(path)
        picture, shown, (info, thumbnail) = (read(item) for read in READERS)
        assert (info["height"], info["width"]) == picture.pixels.shape[:2] == shown.size[::-1]
        assert info["bits"] == 8 * picture.pixels.itemsize
        assert info["channels"] == len(shown.mode) + (picture.alpha is not None)
        assert Image.open(io.BytesIO(thumbnail)).size == shown.size
        if picture.icc is None:
            white = np.iinfo(picture.pixels.dtype).max
            alpha = 1 if picture.alpha is None else picture.alpha[..., None] / white
            over_white = 255 * (np.atleast_3d(picture.pixels) / white * alpha + 1 - alpha)
            assert difference(np.atleast_3d(shown), over_white).max() < 1.6, path


def test_the_eight_exif_orientations_show_the_same_landscape(ordinary):
    paths = sorted(ordinary.glob("exif/*.jpg"))
    first, *others = (read_srgb(Item.from_path(path), 120) for path in paths)
    assert first.size == (120, 80)
    assert [difference(first, other).mean() < 2 for other in others] == [True] * 7


def test_a_wide_gamut_photo_is_converted_to_srgb(ordinary):
    item = Item.from_path(ordinary / "photos" / "wide-gamut-icc.jpg")
    stored = read_image(item).pixels
    assert difference(read_srgb(item), from_adobe_rgb(stored)).mean() < 0.5
    assert difference(read_srgb(item), stored).mean() > 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_is_turned_upright(item, orientation):
    tag = [(0x0112, "H", 1, orientation)]
    plain = saved(RGB, "PNG", exif=exif(orientation))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(plain))))
    cmyk = np.dstack([255 - RGB, np.zeros_like(RGB[..., 0])])
    for data in (
        plain,
        saved(RGB, "WEBP", lossless=True, exif=exif(orientation)),
        deep_png(eXIf=exif(orientation)[6:]),
        tiff(DEEP, extratags=tag),
        tiff(cmyk, photometric="separated", extratags=tag),
    ):
        picture, shown, (info, _) = (read(item(data)) for read in READERS)
        assert np.array_equal(picture.pixels >> (info["bits"] - 8), upright)
        assert difference(shown, upright).max() <= 1
        assert (info["height"], info["width"]) == upright.shape[:2]


@pytest.mark.parametrize(
    "data",
    [
        deep_png(),
        tiff(DEEP, byteorder=">"),
        tiff(DEEP, compression="lzw", predictor=True, tile=(16, 16), bigtiff=True),
        tiff(np.moveaxis(DEEP, 2, 0), photometric="rgb", planarconfig="separate"),
        tiff(np.dstack([DEEP, DEEP[..., 0]]), photometric="rgb", extrasamples=["unspecified"]),
        tiff(np.stack([DEEP, DEEP // 2]), photometric="rgb"),
    ],
    ids=["png", "big-endian", "tiled", "planar", "fourth-band", "two-pages"],
)
def test_sixteen_bit_colour_keeps_every_bit(item, data):
    picture = read_image(item(data))
    assert (picture.pixels.dtype, picture.alpha) == (np.uint16, None)
    assert np.array_equal(picture.pixels, DEEP)


def test_floats_keep_their_values_and_are_shown_from_zero_to_one(item):
    values = np.array([[-0.1, 0.0, 0.2, 1.0, 1.3]])
    file = item(tiff(values))
    assert np.array_equal(read_image(file).pixels, values.astype(np.float32))
    assert np.asarray(read_srgb(file)).tolist() == [[0, 0, 51, 255, 255]]


def test_white_is_white_at_every_depth(item):
    grey = np.array([[0, 255]], np.uint8)
    for data in (
        tiff(255 - grey, photometric="miniswhite"),
        tiff(grey == 0, photometric="miniswhite"),
        saved(grey > 0, "TIFF", compression="group4"),
        png(2, 1, 2, 0, [b"\x30"]),
        b"P5 2 1 4095 \x00\x00\x0f\xff",
    ):
        assert np.array_equal(read_srgb(item(data)), grey)


def test_the_transparent_level_of_two_bit_grey_becomes_alpha(item):
    picture = read_image(item(png(4, 1, 2, 0, [b"\x1b"], tRNS=b"\0\1")))
    assert picture.pixels.tolist() == [[0, 85, 170, 255]]
    assert picture.alpha.tolist() == [[255, 0, 255, 255]]


def test_premultiplied_alpha_is_made_straight(item):
    stored = np.array([[[10, 20, 51, 51], [0, 0, 0, 0]]], np.uint8)
    file = item(tiff(stored, photometric="rgb", extrasamples=["assocalpha"]))
    assert read_image(file).pixels.tolist() == [[[50, 100, 255], [0, 0, 0]]]
    assert np.asarray(read_srgb(file)).tolist() == [[[214, 224, 255], [255, 255, 255]]]


def test_a_tiff_from_opencv_keeps_its_alpha(item):
    data = cv2.imencode(".tif", np.dstack([DEEP, DEEP[..., 1]]))[1].tobytes()
    assert np.array_equal(read_image(item(data)).alpha, DEEP[..., 1])


def test_overviews_are_not_pages(item):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(RGB[::2, ::2], subfiletype=1)
        writer.write(RGB)
    info, _ = inspect_image(item(file.getvalue()))
    assert (info["width"], info["pages"]) == (40, 1)


def test_a_profile_is_kept_with_the_pixels_and_applied_for_the_screen(item):
    file = item(saved(RGB, "PNG", icc_profile=ADOBE_RGB))
    assert read_image(file).icc == ADOBE_RGB
    assert np.array_equal(read_image(file).pixels, RGB)
    assert difference(read_srgb(file), from_adobe_rgb(RGB)).mean() < 0.5


def test_cmyk_goes_through_its_profile(item):
    # A press on which only the black ink shows: 16 corners in Lab, between straight curves.
    unit = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    corners, curve = bytes([255, 128, 128, 0, 128, 128]) * 8, bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + unit + curve * 4 + corners + curve * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 2 << 24, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    assert read_srgb(item(saved(cyan, "JPEG"))).getpixel((0, 0)) == (0, 255, 255)
    file = item(saved(cyan, "JPEG", icc_profile=profile))
    assert read_image(file).icc is None
    assert read_image(file).pixels.min() >= 254
    assert np.array_equal(read_srgb(file), read_image(file).pixels)


def test_a_linear_grey_profile_is_applied(item):
    profile = imagecodecs.cms_profile("gray", gamma=1.0)
    shown = read_srgb(item(saved(np.full((1, 1), 128, np.uint8), "PNG", icc_profile=profile)))
    assert (shown.mode, shown.getpixel((0, 0))) == ("L", 188)


def test_srgb_damaged_and_unfitting_profiles_change_nothing(item):
    for pixels, profile in (
        (RGB, imagecodecs.cms_profile("srgb")),
        (RGB, ADOBE_RGB[:60]),
        (RGB[..., 0], ADOBE_RGB),
    ):
        assert np.array_equal(read_srgb(item(saved(pixels, "PNG", icc_profile=profile))), pixels)


def test_a_thumbnail_is_small_and_upright_and_the_facts_are_of_the_whole(item):
    data = saved(Image.new("RGB", (2000, 1000)), "JPEG", exif=exif(6))
    info, thumbnail = inspect_image(item(data))
    assert (info["width"], info["height"]) == (1000, 2000)
    assert ImageOps.exif_transpose(Image.open(io.BytesIO(thumbnail))).size == (160, 320)


SAMPLES = {
    "jpeg": saved(RGB, "JPEG", exif=exif(6), icc_profile=ADOBE_RGB),
    "png": saved(RGB, "PNG"),
    "deep-png": deep_png(),
    "tiff": tiff(DEEP),
    "lzw-tiff": tiff(DEEP, compression="lzw", rowsperstrip=8),
    "palette-tiff": saved(Image.fromarray(RGB).quantize(), "TIFF"),
    **{kind: saved(RGB, kind) for kind in ("GIF", "BMP", "WEBP", "PPM")},
}
REFUSED = {
    "is not a JPEG": saved(RGB, "EPS"),
    "start is damaged": b"",
    "megapixels": png(60_000, 60_000, 8, 0, [b""]),
    "signed": tiff(DEEP[..., 0].astype(np.int16)),
    "from 0 to 255": tiff(RGB.astype(np.float32), photometric="rgb"),
    "NaN": tiff(np.full((2, 2), np.nan)),
    "5 bands": tiff(np.zeros((8, 8, 5), np.uint8), photometric="minisblack", planarconfig="contig"),
    "16-bit colour PPM": b"P6 1 1 65535 " + bytes(6),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(item, cause):
    for read in READERS:
        with pytest.raises(InputError, match=f"^a.jpg .*{cause}"):
            read(item(REFUSED[cause], "a.jpg"))


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_file_that_is_cut_short_is_refused(item, kind):
    for read in READERS:
        with pytest.raises(InputError):
            read(item(SAMPLES[kind][:-100]))


def test_a_bmp_that_claims_more_than_it_holds_is_refused_by_its_length(item):
    data = bytearray(saved(RGB, "BMP"))
    data[18:22] = struct.pack("<i", 10_000_000)
    with pytest.raises(InputError, match="too short for its width"):
        read_image(item(bytes(data)))


@pytest.mark.parametrize(("size", "small"), [((9000, 8), (100, 1)), ((8, 9000), (1, 100))])
def test_a_long_strip_is_never_shrunk_to_nothing(item, size, small):
    strip = item(saved(Image.new("RGB", size, "red"), "PNG"))
    assert read_srgb(strip, 100).size == small
    assert min(Image.open(io.BytesIO(inspect_image(strip)[1])).size) == 1


@pytest.mark.parametrize("kind", ["png", "tiff", "palette-tiff"])
def test_the_pixel_limit_holds(item, kind, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 24 * 40 - 1)
    with pytest.raises(InputError, match="over the limit"):
        read_image(item(SAMPLES[kind]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_is_refused_by_all_three_readers_or_by_none(
    item, mutations, kind, monkeypatch
):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 10**6)
    for data in mutations(SAMPLES[kind], 40):
        file, refused = item(data), 0
        for read in READERS:
            try:
                read(file)
            except InputError:
                refused += 1
        assert refused in (0, 3)
