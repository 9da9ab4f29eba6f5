import io
import json

import numpy as np
import pytest
from PIL import Image

import mercek
from tests.field import SHIFT_DAY, field_season
from tests.webapp.test_actions import offered
from webapp.experiments.models import Run

LEFT = {"regions": [{"polygons": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]}]}


def mask(name):
    image, file = Image.new("L", (4, 2), 255), io.BytesIO()
    image.paste(0, (1, 1, 3, 2))
    image.save(file, "TIFF")
    file.name = name
    file.seek(0)
    return file


@pytest.fixture
def dataset(transactional_db, ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, field_season())
    work()
    return dataset


def test_a_run_pins_the_regions_and_the_command_line_takes_their_file(dataset, ada, work, tmp_path):
    url = f"regions/{dataset['id']}/"
    runs = [ada.submit(dataset, "crops.season")]
    ada.call("put", url, revision=0, document=LEFT)
    runs.append(ada.submit(dataset, "crops.season"))
    (tmp_path / "drawn.regions").write_bytes(ada.download(f"{url}file/")[1])
    form = ada.get(f"/datasets/{dataset['id']}/run/crops.season/")
    assert "Those drawn for the dataset" in form.content.decode()
    ada.call("put", url, 409, revision=0, document={})
    ada.call("put", url, revision=1, document={})
    work()

    (tmp_path / "photos").mkdir()
    for name, content in field_season().items():
        (tmp_path / "photos" / name).write_bytes(content)
    mercek.run(
        "crops.season",
        tmp_path / "photos",
        out=tmp_path / "out",
        regions=tmp_path / "drawn.regions",
    )
    whole, left = (Run.objects.get(pk=run["id"]).result()["tables"] for run in runs)
    assert json.loads((tmp_path / "out" / "result.json").read_text())["tables"] == left != whole


def test_a_season_is_offered_and_its_shift_found_between_the_right_photos(dataset, ada):
    assert offered(ada, dataset)[1] == "crops.season"
    (shift,) = ada.get(f"/api/v1/regions/{dataset['id']}/shifts/?site=east").json()
    assert shift["before"]["time"][:10] < SHIFT_DAY == shift["after"]["time"][:10]
    np.testing.assert_allclose([shift["right"], shift["down"]], [-0.125, 0], atol=0.01)


def test_masks_are_read_for_the_site_and_bad_shapes_are_refused(dataset, ada, work):
    url = f"regions/{dataset['id']}/"

    def imported(*files):
        return ada.post(f"/api/v1/{url}masks/", {"site": "east", "file": files}).json()

    (region,) = imported(mask("harvard_DB_0001_01.tif"))["document"]["regions"]
    assert (region["site"], region["mask"]["runs"]) == ("east", [5, 2, 1])
    assert "Choose one mask" in imported(mask("a.tif"), mask("b.tif"))["detail"]
    assert "has none" in imported()["detail"]
    ada.upload(dataset, {"East_AG_1000_01.tif": mask("").read()})
    work()
    assert imported()["document"]["regions"] == [region]
    line = {"regions": [{"polygons": [[[0, 0], [1, 1]]]}]}
    assert "at least 3" in ada.call("put", url, 400, revision=0, document=line)["detail"]


def test_a_mask_that_only_an_roi_list_names_is_no_photo(dataset, ada, work):
    listing = b"start_date,end_date,maskfile\n2020-01-01,9999-12-31,masks/Plot (1).tif\n"
    ada.upload(dataset, {"roi.csv": listing, "plot (1).tif": mask("").read()})
    work()
    url = f"regions/{dataset['id']}/"
    assert ada.call("get", f"{url}photos/") == []
    (region,) = ada.post(f"/api/v1/{url}masks/", {"site": ""}).json()["document"]["regions"]
    assert region["mask"]["runs"] == [5, 2, 1]
