import csv
import subprocess

import pytest
from playwright.sync_api import expect

from ml.formats.images import THUMBNAIL_PX
from tests.browser import steps
from tests.browser.steps import downloaded, follow, press, wait_for_state
from tests.servers import MERCEK, user_environment

SCANS = 24


@pytest.fixture
def scans(shared_data):
    """The first of the benchmark's training scans, and their rows of its labels."""
    folder = shared_data / "radar" / "wire-benchmark" / "train"
    rows = (folder / "labels.csv").read_bytes().splitlines()[: SCANS + 1]
    files = {path.name: path.read_bytes() for path in sorted(folder.glob("*.out"))[:SCANS]}
    return files | {"labels.csv": b"\n".join(rows)}


def test_a_model_from_the_browser_answers_alike_everywhere(
    page, server, scans, shared_data, tmp_path
):
    steps.sign_in(page, server)
    steps.new_dataset(page, "Scans")
    steps.choose_files(page, scans)
    expect(page.locator("#heading p")).to_have_text(f"{SCANS} files")
    expect(page.locator("#heading .primary")).to_have_text("Train a wire detector")
    follow(page, "Train a wire detector")
    page.get_by_label("Method").select_option("paper")
    page.get_by_text("More settings").click()
    page.get_by_label("Folds").fill("2")
    press(page, "Start")
    wait_for_state(page, "succeeded")
    run_page = page.url

    follow(page, "Use the model")
    model = downloaded(page, "Download")
    press(page, "Predict")
    wait_for_state(page, "succeeded")
    on_the_page = downloaded(page, "predictions.csv").read_text()
    (tmp_path / "scans").mkdir()
    for name, content in scans.items():
        (tmp_path / "scans" / name).write_bytes(content)
    command = ["run", "wires.predict", "scans", "--set", f"model={model}", "--out", "out"]
    subprocess.run([*MERCEK, *command], cwd=tmp_path, env=user_environment(), check=True)
    assert (tmp_path / "out" / "predictions.csv").read_text() == on_the_page
    rows = list(csv.DictReader(on_the_page.splitlines()))
    assert len(rows) == SCANS and {row["label"] for row in rows} <= {"target", "clutter"}

    page.goto(run_page)
    follow(page, "Use the model")
    first, answer = rows[0], page.locator("output .summary")
    with page.expect_response("**/predict/") as response:
        page.get_by_label("Choose a file").set_input_files(tmp_path / "scans" / first["file"])
    (over_rest,) = response.value.json()["tables"][0]["rows"]
    assert ["" if cell is None else str(cell) for cell in over_rest] == list(first.values())
    expect(answer).to_contain_text(f"is labelled {first['label']}")
    expect(page.locator("output .plot image")).to_be_visible()

    line = sorted((shared_data / "radar" / "instruments").glob("XLINE00.*"))
    page.get_by_label("Choose a file").set_input_files(line)
    expect(answer).to_contain_text("Out of range. XLINE00.DT1")
    page.get_by_label("Choose a file").set_input_files(line[1])
    expect(page.locator("output .error")).to_contain_text("XLINE00.HD only describes")
    page.get_by_label("Choose a file").set_input_files([line[1], tmp_path / "scans/train-000.out"])
    expect(page.locator("output .error")).to_contain_text("not one file and its side files")

    page.goto(run_page)
    picture = page.locator(".gallery a").first
    name = picture.locator("img").get_attribute("alt")
    picture.scroll_into_view_if_needed()
    expect(picture.locator("img")).to_have_js_property("naturalWidth", THUMBNAIL_PX)
    picture.click()
    expect(page.locator("#bscan image")).to_be_visible()
    press(page, "Find wires")
    label = next(row["label"] for row in rows if row["file"] == name)
    expect(page.locator("#detections .summary")).to_contain_text(f"{name} is labelled {label}")
