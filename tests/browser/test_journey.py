import csv
import json
import subprocess

from playwright.sync_api import expect

import mercek
from tests.browser import steps
from tests.browser.steps import downloaded, follow, press, wait_for_state
from tests.servers import MERCEK, user_environment

# Keeps each text that the progress line shows, however briefly.
RECORD_PROGRESS = """
window.shown = new Set();
const line = () => document.querySelector("[data-live] [role=status]")?.textContent;
new MutationObserver(() => shown.add(line())).observe(document, { subtree: true, childList: true });
"""


def test_from_upload_to_prediction_with_the_same_numbers_everywhere(
    page, server, shared_data, tmp_path
):
    folder, group = shared_data / "crops" / "arabidopsis_tray031", "pot"
    photos = sorted(folder.rglob("*.jpg"))
    page.add_init_script(RECORD_PROGRESS)
    steps.sign_in(page, server)
    steps.new_dataset(page)
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#heading p")).to_have_text(f"{len(photos)} files")
    expect(page.get_by_label("Classes").get_by_role("link")).to_have_count(5)
    page.wait_for_function("() => document.querySelector('.gallery img').naturalWidth > 0")

    follow(page, "Train a stage classifier")
    page.get_by_label("Label", exact=True).select_option("stage")
    page.get_by_label("Group", exact=True).select_option(group)
    page.get_by_label("Method", exact=True).select_option("paper")
    press(page, "Start")
    expect(page.locator(".summary")).to_contain_text("95% interval")
    percentages = {text.partition("%")[0] for text in page.evaluate("[...shown]") if text}
    assert len({number for number in percentages if number.isdigit()}) > 1
    expect(page.locator("[data-live] .plot svg").first).to_be_visible()
    expect(page.locator("figure", has_text="Confusion matrix").locator("svg").first).to_be_visible()
    on_the_page = json.loads(downloaded(page, "result.json").read_text())

    follow(page, "Change settings")
    page.get_by_label("Classifier", exact=True).select_option("knn")
    press(page, "Start")
    wait_for_state(page, "succeeded")
    follow(page, "Runs")
    for number in (1, 2):
        page.get_by_label(f"Choose run {number}").check()
    press(page, "Compare chosen runs")
    expect(page.locator("ul.notice")).to_contain_text("in the same folds")
    expect(page.get_by_role("row", name="classifier auto knn", exact=True)).to_be_visible()

    follow(page, "Models")
    follow(page, "Tray, run 1")
    page.get_by_label("Choose a file").set_input_files(photos[-1])
    expect(page.locator("output .summary")).to_contain_text("confidence")
    at_once = page.locator("output .summary").inner_text()
    model = downloaded(page, "Download")
    press(page, "Predict")
    wait_for_state(page, "succeeded")
    predictions = list(csv.DictReader(downloaded(page, "predictions.csv").read_text().splitlines()))
    assert len(predictions) == len(photos) and predictions[-1]["label"] in at_once

    settings = ["--set", "label=stage", f"group={group}", "method=paper", "--out", tmp_path / "cli"]
    subprocess.run(
        [*MERCEK, "run", "crops.train", folder, *settings], env=user_environment(), check=True
    )
    in_a_terminal = json.loads((tmp_path / "cli" / "result.json").read_text())
    in_python = mercek.run("crops.train", folder, label="stage", group=group, method="paper")
    for key in ("metrics", "metric_details", "split"):
        assert on_the_page[key] == in_a_terminal[key] == in_python[key]
    assert model.read_bytes() == (tmp_path / "cli" / "model.mercek").read_bytes()
