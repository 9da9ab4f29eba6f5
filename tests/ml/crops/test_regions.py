import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from ml.core.catalogue import find_operation
from ml.core.errors import InputError
from ml.core.items import Item
from ml.crops import colour
from ml.crops.regions.form import Region, parse_regions
from ml.crops.regions.masks import encode, rasterise
from ml.crops.regions.params import REGIONS_KIND
from ml.crops.regions.photos import find_photos
from ml.crops.regions.shifts import HEIGHT, WIDTH, detect_shifts
from ml.formats.inputs import gather

LEFT = [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]
RIGHT = [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]
ROI_LIST = """# Site: farm
start_date,start_time,end_date,end_time,maskfile,sample_image
2024-03-01,00:00:00,2024-03-10,11:00:00,farm_AG_1000_01.tif,a.jpg
2024-03-12,00:00:00,9999-12-31,23:59:59,farm_AG_1000_02.tif,b.jpg
"""


@pytest.fixture
def file(tmp_path):
    def file(name, content):
        if isinstance(content, np.ndarray):
            Image.fromarray(content.astype(np.uint8)).save(stream := io.BytesIO(), "TIFF")
            content = stream.getvalue()
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Item.from_path(tmp_path / name)

    return file


def photos_on(file, *days, site="farm"):
    return [file(f"{site}_2024_03_{day:02}_120000.tif", np.full((4, 8), day)) for day in days]


def masks(file):
    left = np.tile(np.arange(8) >= 4, (4, 1)) * 255
    return [file("farm_AG_1000_01.tif", left), file("farm_AG_1000_02.tif", 255 - left)]


def sides(photos):
    found = (photos.mask_for(item, (16, 8)) for item in photos.items)
    return [None if mask is None else "left" if mask[4, 2] else "right" for mask in found]


def test_colour_is_that_of_the_pixels_under_the_mask():
    rgb = np.array([[[60, 140, 50], [140, 100, 70], [255, 255, 255]]], np.uint8)
    pixels = colour.inside(rgb, np.array([[True, True, False]]))
    found = colour.Colour(*pixels.mean(axis=0), colour.canopy_cover(pixels))
    assert found == (100, 120, 60, 0.5)
    assert (found.gcc, found.rcc, found.exg) == pytest.approx((120 / 280, 100 / 280, 80))
    assert colour.Colour(0, 0, 0, 0).gcc == pytest.approx(1 / 3)


def test_cover_counts_warm_leaves_but_not_straw_sky_or_shadow():
    pixels = np.array(
        [[[120, 125, 50]], [[205, 180, 115]], [[100, 200, 230]], [[2, 6, 3]]], np.uint8
    )
    assert [colour.canopy_cover(pixel) for pixel in pixels] == [1, 0, 0, 0]


@pytest.mark.parametrize("corner", [False, True])
def test_a_mask_survives_its_file_form(corner):
    inside = np.random.default_rng(0).random((9, 13)) < 0.5
    inside[0, 0] = corner
    assert (rasterise(Region(mask=encode(inside)), (13, 9)) == inside).all()


def test_a_polygon_covers_its_area():
    inside = rasterise(Region(polygons=[[(0, 0), (1, 0), (0, 1)]]), (400, 300))
    assert inside.mean() == pytest.approx(0.5, abs=0.005)
    assert inside[10, 10] and not inside[-10, -10]


def test_an_roi_list_gives_each_photo_the_mask_of_its_dates(file):
    listing = file("farm_AG_1000_roi.csv", ROI_LIST)
    photos = find_photos([*photos_on(file, 2, 10, 20), *masks(file), listing])
    assert (sides(photos), photos.others) == (["left", None, "right"], [])
    assert len({photos.key_for(item) for item in photos.items}) == 3
    assert REGIONS_KIND.claims(listing)
    assert REGIONS_KIND.inspect(listing)[0]["summary"] == "2 regions"


@pytest.mark.parametrize("operation", ["crops.train", "crops.predict", "crops.season"])
@pytest.mark.parametrize("form", ["folder", "files", "zip"])
def test_a_command_line_s_roi_list_is_used(file, tmp_path, tmp_path_factory, operation, form):
    photos_on(file, 2, 20), masks(file), file("roi.csv", ROI_LIST)
    scratch = tmp_path_factory.mktemp("scratch")
    paths = sorted(tmp_path.iterdir()) if form == "files" else [tmp_path]
    file("weather.csv", "day,rain\n1,2\n")
    if form == "zip":
        paths = [scratch / shutil.make_archive(str(scratch / "all"), "zip", tmp_path)]
    photos = find_photos(gather(paths, find_operation(operation).reads, scratch)[0])
    assert sides(photos) == ["left", "right"]
    assert photos.notes == ["A mask's black part is the region: 50%, 50% of the picture."]


def test_a_photo_named_for_a_corner_and_a_month_is_no_mask(file):
    photo = file("field_NE_2024_05.tif", np.arange(32).reshape(4, 8))
    assert find_photos([photo]).items == [photo]


def test_masks_without_their_list_and_a_list_without_its_masks_are_refused(file):
    with pytest.raises(InputError, match="regions of the same site"):
        find_photos([*photos_on(file, 2), *masks(file)])
    with pytest.raises(InputError, match=r"names the mask farm_AG_1000_01\.tif"):
        find_photos([*photos_on(file, 2), file("roi.csv", ROI_LIST)])


def test_drawn_regions_go_by_site_and_start_and_come_before_masks(file):
    regions = [
        {"polygons": RIGHT},
        {"site": "Farm", "start": "2024-03-05T00:00:00", "polygons": LEFT},
        {"site": "farm", "start": "2024-03-15T00:00:00", "polygons": RIGHT},
    ]
    drawn = file("a.regions", json.dumps({"regions": regions}))
    inputs = [*photos_on(file, 2, 10, 20), *photos_on(file, 3, site="hill"), *masks(file)]
    assert sides(find_photos(inputs, drawn)) == ["left", "left", "right", "right"]


def test_a_chosen_mask_may_have_any_name_but_must_be_a_mask(file):
    mask = replace(masks(file)[1], name="plot.tif")
    assert sides(find_photos([*photos_on(file, 2), mask], mask)) == ["right"]
    with pytest.raises(InputError, match="not black and white"):
        find_photos(photos_on(file, 2), file("photo.tif", np.arange(32).reshape(4, 8)))


@pytest.mark.parametrize(
    "region",
    [
        {},
        {"polygons": [[[0, 0], [5, 0], [1, 1]]]},
        {"mask": {"width": 2, "height": 2, "runs": [9]}},
    ],
)
def test_a_faulty_regions_file_is_named(region):
    with pytest.raises(InputError, match=r"a\.regions is not a valid regions file at regions\.0"):
        parse_regions(json.dumps({"regions": [region]}), "a.regions")


def views(*moments):
    """Each moment is (scene, pixels to the right, weather), under a caption that never moves."""
    rng = np.random.default_rng(0)
    scenes = ndimage.gaussian_filter(rng.normal(0, 200, (2, HEIGHT, WIDTH + 40)), (0, 1.5, 1.5))
    caption = rng.integers(0, 2, (8, WIDTH)) * 255
    for scene, right, weather in moments:
        gain = {"sun": rng.uniform(0.4, 1.2), "snow": -0.5, "fog": 0}[weather]
        grey = 128 + gain * scenes[scene, :, 20 - right : 20 - right + WIDTH]
        grey += rng.normal(0, 3, grey.shape)
        grey[:8] = caption
        yield grey.clip(0, 255).astype(np.uint8)


STILL, MOVED, FOG, OTHER = (0, 0, "sun"), (0, 10, "sun"), (0, 0, "fog"), (1, 0, "sun")


def test_a_lasting_shift_is_found_with_its_size_even_beside_fog():
    [shift] = detect_shifts(views(*[STILL] * 4, FOG, MOVED, FOG, *[MOVED] * 4))
    assert shift == pytest.approx((5, 10 / WIDTH, 0))


def test_weather_a_gust_and_a_passing_cover_are_not_shifts():
    spells = [*[FOG] * 6, STILL, *[(0, 0, "snow")] * 6, MOVED, STILL, *[OTHER] * 6, STILL]
    assert detect_shifts(views(*[STILL] * 3, *spells)) == []


def test_a_camera_turned_to_another_view_is_found_without_a_size():
    assert detect_shifts(views(*[STILL] * 4, *[OTHER] * 6)) == [(4, None, None)]
