import io
from dataclasses import replace
from datetime import datetime

import pytest
from PIL import Image

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.images import inspect_image
from ml.formats.inputs import gather
from ml.formats.times import capture_times

DAY = datetime(2024, 3, 21)
MOMENT = datetime(2024, 3, 21, 14, 5)


def unreadable(name, **columns):
    return Item(name, "", lambda: io.BytesIO(), columns)


def from_column(*texts, column="date"):
    return capture_times([unreadable("a.jpg", **{column: text}) for text in texts])


def from_names(*names):
    return capture_times([unreadable(name) for name in names])


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-21", "2024/3/21", "20240321", "21.03.2024", "21.3.24", "21/03/2024", "3/21/24"),
        *("21 Mart 2024", "21-Mar-24", "Thursday, March 21st, 2024", "45372"),
    ],
)
def test_a_date_is_read_in_any_usual_spelling(text):
    assert from_column(text) == [DAY]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-21T14:05:00", "2024-03-21 14:05:00.25+03:00", "2024-03-21T14:05Z"),
        *("2024:03:21 14:05:00", "21.03.2024 14.05", "3/21/2024 2:05 PM", "20240321_140500"),
        *("Mar 21, 2024, 2:05 p.m.", "45372,58680556", "1711029900"),
    ],
)
def test_a_time_is_read_in_any_usual_spelling(text):
    assert from_column(text, column="time") == [MOMENT]


@pytest.mark.parametrize("clock", ["14:05", "14.05.00", "2:05 PM"])
def test_date_and_time_may_be_in_two_columns(clock):
    assert capture_times([unreadable("a.jpg", tarih="21.03.2024", saat=clock)]) == [MOMENT]


def test_the_whole_column_settles_day_and_month():
    assert from_column("01/02/2024", "13/02/2024")[0] == datetime(2024, 2, 1)
    assert from_column("01/02/2024", "01/13/2024")[0] == datetime(2024, 1, 2)
    assert from_column("01.02.2024", "") == [datetime(2024, 2, 1), None]


def test_dates_in_the_names_settle_day_and_month():
    items = [unreadable("2024-01-02.jpg", date="01/02/2024 09:00")]
    assert capture_times(items) == [datetime(2024, 1, 2, 9)]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["01/01/2024", "01/02/2024"], "'01/02/2024' .* 2 January 2024 or 1 February 2024"),
        (["13/01/2024", "01/13/2024"], "'01/13/2024' .* unlike the others"),
        (["2024-01-01", "2024-02-30"], "'2024-02-30' .* not a date"),
        (["21 marzo 2024"], "not a date"),
    ],
)
def test_a_doubtful_date_is_named_with_the_mend(texts, cause):
    with pytest.raises(InputError, match=f"a.jpg: .*{cause}.* year first"):
        from_column(*texts)


@pytest.mark.parametrize("texts", [["0", "36000"], ["morning"], ["12.05.30"], ["09:15"]])
def test_a_time_column_without_dates_dates_nothing(texts):
    assert not any(from_column(*texts, column="time"))


@pytest.mark.parametrize(
    "name",
    [
        *("IMG_20240321_140500.jpg", "PXL_20240321_140500123.jpg", "20240321140500.jpg"),
        *("NEON.D06.DP1.00033_2024_03_21_140500.jpg", "2024-03-21-14-05.jpg"),
        *("Tray031_2024-03-21--14-05-00_top_19.jpg", "Photo 2024-03-21 at 14.05.00.jpg"),
    ],
)
def test_a_time_is_read_from_a_name(name):
    assert from_names(name) == [MOMENT]


def test_names_that_look_like_dates_by_accident_are_not_dates():
    assert from_names("20120305a.jpg") == [None]
    assert not any(from_names("0050f38b3.jpg", "20120305.jpg", "48213377.jpg", "2020-01-01/a.jpg"))
    assert from_names("20240321.jpg", "p_20240321_1.jpg", "mask.png") == [DAY, DAY, None]


def test_a_column_comes_before_the_name_and_the_name_before_exif(item):
    tags, file = Image.Exif(), io.BytesIO()
    tags.get_ifd(0x8769)[0x9003] = "2024:03:21 14:05:00"
    Image.new("L", (8, 8)).save(file, "JPEG", exif=tags)
    plain = item(file.getvalue(), "a.jpg")
    named = replace(plain, name="2023-01-01.jpg")
    labelled = replace(named, columns={"date": "2022-01-01"})
    assert [time.year for time in capture_times([labelled, named, plain])] == [2022, 2023, 2024]
    assert inspect_image(plain)[0]["taken"] == "2024-03-21T14:05:00"


@pytest.mark.parametrize(
    ("folder", "first"),
    [
        ("arabidopsis_tray031", datetime(2015, 12, 23, 12, 15, 8)),
        ("canadaojp_one_day", datetime(2024, 1, 1, 0, 0, 10)),
        ("plantcv_hourly", datetime(2020, 12, 9, 10, 5)),
        ("seedlings", None),
    ],
)
def test_real_series_are_dated_and_real_hashes_are_not(shared_data, tmp_path, folder, first):
    times = capture_times(gather([shared_data / "crops" / folder], ["image"], tmp_path)[0])
    assert times[0] == first
    assert {time is None for time in times} == {first is None}
