"""Sites, and dates in names that do not begin with the year."""

import io
import pickle
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from PIL import Image

from ml.core.items import Item
from ml.formats.sites import sites_of
from ml.formats.times import AmbiguousDate, capture_times


def named(*names):
    return [Item(name, "", Path) for name in names]


def sites(items, column=""):
    return sites_of(items, capture_times(items, "auto"), column)


@pytest.fixture
def photo(item):
    def photo(name, taken, latitude=None, serial=""):
        tags, file = Image.Exif(), io.BytesIO()
        tags.get_ifd(0x8769).update({0x9003: f"{taken} 12:00:00", 0xA431: serial})
        if latitude:
            tags.get_ifd(0x8825).update({1: "N", 2: (latitude, 0, 0), 3: "W", 4: (32, 30, 0)})
        Image.new("L", (8, 8)).save(file, "JPEG", exif=tags)
        return replace(item(file.getvalue(), name.replace("/", "-")), name=name)

    return photo


@pytest.mark.parametrize(
    "stem",
    [
        *("north_21-03-2024_14-05", "north 03.21.2024 14.05.00", "north_21Mar2024_1405"),
        *("north_2024-3-21_14h05", "north March 21, 2024 at 14.05", "north_21_Mart_2024_1405"),
        *("north_21032024_140500", "north_IR_2024_03_21_140500", "2024-03-21_1405_north"),
    ],
)
def test_a_name_gives_its_time_and_site(stem):
    items = named(f"{stem}.jpg")
    assert (capture_times(items, "auto"), sites(items)) == (
        [datetime(2024, 3, 21, 14, 5)],
        ["north"],
    )


def test_an_ambiguous_name_is_asked_about_and_can_be_answered():
    items = named("a_03-04-2024.jpg", "a_05-04-2024.jpg")
    with pytest.raises(AmbiguousDate, match="4 March 2024 or 3 April 2024") as asked:
        capture_times(items, "auto")
    assert pickle.loads(pickle.dumps(asked.value)).field == "date_order"
    assert [capture_times(items, order)[0].month for order in ("dmy", "mdy")] == [4, 3]
    assert capture_times(items) == [None, None]


def test_other_names_or_exif_settle_the_order(photo):
    assert capture_times(named("03-04-2024.jpg", "25-04-2024.jpg"), "auto")[0].month == 4
    assert capture_times([photo("03-04-2024.jpg", "2024:03:04")], "auto")[0].month == 3


def test_names_in_both_orders_are_not_guessed_at():
    with pytest.raises(AmbiguousDate):
        capture_times(named("03-04-2024.jpg", "25-04-2024.jpg", "04-26-2024.jpg"), "auto")


def test_a_two_digit_year_is_read_only_with_an_order():
    items = named("240321_1405.jpg")
    assert capture_times(items, "auto") == [None]
    assert capture_times(items, "ymd") == [datetime(2024, 3, 21, 14, 5)]


def test_a_camera_s_own_words_and_counters_are_not_sites():
    assert sites(named("IMG_20240321_140500.jpg", "PXL_20240322_140500123.jpg")) == ["", ""]
    assert sites(named(*(f"east{n:03}_2024-03-0{n}.jpg" for n in range(1, 5)))) == ["east"] * 4
    plots = [f"plot{n}_2024-03-0{day}.jpg" for n in (1, 2) for day in (1, 2)]
    assert sites(named(*plots)) == ["plot1", "plot1", "plot2", "plot2"]


def test_a_column_comes_before_the_name():
    items = [replace(named("a_2024-03-01.jpg")[0], columns={"site": "b", "pot": "c"})]
    assert (sites(items), sites(items, "pot")) == (["b"], ["c"])


def test_folders_are_sites_only_if_they_share_their_days():
    assert sites(named("a/2024-03-01.jpg", "b/2024-03-01.jpg")) == ["a", "b"]
    assert sites(named("march/2024-03-01.jpg", "april/2024-04-01.jpg")) == ["", ""]


def test_exif_tells_places_and_cameras_apart(photo):
    walked = [photo(f"{n}.jpg", "2024:03:01", lat) for n, lat in enumerate((39.9, 39.9004, 40))]
    assert sites(walked) == ["39.900, -32.500", "39.900, -32.500", "40.000, -32.500"]
    assert sites([photo(f"{s}.jpg", "2024:03:01", serial=s) for s in "AB"]) == ["A", "B"]


@pytest.mark.parametrize("gap", "-_.")
def test_a_clock_after_the_year_is_not_taken_for_month_and_day(gap):
    stems = ["north 21 03 2024 10 05 30", "north 22 03 2024 14 00 00"]
    items = named(*(f"{stem.replace(' ', gap)}.jpg" for stem in stems))
    expected = [datetime(2024, 3, 21, 10, 5, 30), datetime(2024, 3, 22, 14)]
    assert (capture_times(items, "auto"), sites(items)) == (expected, ["north"] * 2)


def test_a_name_that_reads_from_either_side_of_its_year_is_asked_about():
    items = named("tray_21_03_2024_10_05.jpg")
    with pytest.raises(AmbiguousDate, match="21 March 2024 or 5 October 2024"):
        capture_times(items, "auto")
    assert [capture_times(items, order)[0].month for order in ("dmy", "ymd")] == [3, 10]
    assert capture_times([*items, *named("tray_21_14_2024_10_05.jpg")], "auto")[0].month == 10
    assert capture_times(named("tray_21_03_2024_10_05_120000.jpg"), "auto")[0].month == 10


def test_a_twelve_hour_clock_is_read_and_is_no_site():
    items = named("2024-03-21 at 2.05.30 PM.jpg", "2024-03-21 11.05 AM.jpg")
    assert [time.hour for time in capture_times(items, "auto")] == [14, 11]
    assert sites(items) == ["", ""]


def test_one_visit_to_each_plot_keeps_the_plots_apart():
    plots = ["plot1", "plot2", "plot3"]
    assert sites(named(*(f"{plot}_2024-03-01.jpg" for plot in plots))) == plots
    assert sites(named(*(f"east00{n}_2024-03-01.jpg" for n in range(3)))) == ["east"] * 3


def test_a_number_is_a_site_if_it_comes_again_on_other_days():
    plots = [f"{plot}_2024-03-0{day}.jpg" for day in (1, 2) for plot in (101, 102)]
    assert sites(named(*plots)) == ["101", "102"] * 2
    assert sites(named(*(f"00{n}_2024-03-0{n}.jpg" for n in range(1, 5)))) == [""] * 4


@pytest.mark.parametrize("form", ["IMG-{}-WA000{}", "DJI_{}140500_000{}_D", "{}_1{}h"])
def test_a_count_that_starts_again_each_day_is_no_site(form):
    names = [f"{form.format(day, n)}.jpg" for day in range(20240301, 20240305) for n in (1, 2)]
    assert set(sites(named(*names))) == {""}


def test_a_name_with_a_two_digit_year_has_its_site():
    items = named("a_210324.jpg", "b_210324.jpg")
    assert sites_of(items, capture_times(items, "dmy")) == ["a", "b"]


def test_one_name_with_a_site_does_not_merge_the_folders_of_the_others():
    items = named("a/2024-03-01.jpg", "b/2024-03-01.jpg", "a_2024-03-02.jpg")
    assert sites(items) == ["a", "b", "a"]


@pytest.mark.parametrize(
    "form",
    [
        *("{site}/2024-03-{day}/IMG_00{day}.jpg", "all/{site}/2024/03/{day}/a.jpg"),
        *(
            "{site} {day}.03.2024/DSC_1.jpg",
            "{day} Mart 2024/{site}.jpg",
            "202403{day}/{site}/1.jpg",
        ),
    ],
)
def test_a_date_that_is_only_in_a_folder_is_read_and_is_no_site(item, form):
    file = io.BytesIO()
    Image.new("L", (8, 8)).save(file, "JPEG")
    plain, visits = item(file.getvalue(), "a.jpg"), [(s, d) for s in ("Şua", "b") for d in (14, 21)]
    items = [replace(plain, name=form.format(site=site, day=day)) for site, day in visits]
    assert capture_times(items, "auto") == [datetime(2024, 3, day) for _, day in visits]
    assert sites(items) == [site for site, _ in visits]


def test_a_folder_s_date_yields_to_exif_and_one_for_all_is_no_date(photo):
    items = [photo("2024-03-01/a.jpg", "2024:02:20"), *named("2024-03-02/b.txt")]
    assert capture_times(items) == [datetime(2024, 2, 20, 12), datetime(2024, 3, 2)]
    assert capture_times(named("2024-03-02/a/b.txt", "2024-03-02/c/d.txt")) == [None, None]
    with pytest.raises(AmbiguousDate):
        capture_times(named("03-04-2024/a.txt", "05-04-2024/a.txt"), "auto")


def test_plots_divide_their_site_unless_the_column_is_named():
    items = [Item(f"{n}_2024-03-21.jpg", "", Path, columns={"site": "a", "plot": n}) for n in "12"]
    assert (sites(items), sites(items, "site")) == (["a/1", "a/2"], ["a", "a"])
