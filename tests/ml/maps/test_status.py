import pytest

from ml.maps.editing.document import SheetDocument
from ml.maps.editing.status import describe


def areas(metres_a_pixel, *sides):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    points = [
        {"name": str(n), "x": 100 * x, "y": 100 * y}
        | {"easting": 100 * metres_a_pixel * x, "northing": -100 * metres_a_pixel * y}
        for n, (x, y) in enumerate(corners)
    ]
    parcels = [{"name": "a", "rings": [[(s * x, s * y) for x, y in corners]]} for s in sides]
    sheet = SheetDocument(points=points, parcels=parcels, transform="affine")
    return [parcel["area"] for parcel in describe(sheet)["parcels"]]


def test_sizes_follow_each_change_of_a_parcel_or_of_the_fit():
    assert areas(1, 10, 20) == pytest.approx([100, 400])
    assert areas(1, 30, 20, 20) == pytest.approx([900, 400, 400])
    assert areas(2, 30, 20) == pytest.approx([3600, 1600])
