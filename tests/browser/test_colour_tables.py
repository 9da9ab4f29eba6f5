from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import downloaded, follow, press, wait_for_state
from tests.colours import as_csv, farms


def test_uploaded_colour_tables_are_trained_on_and_labelled(page, server):
    rows = farms()
    tables = {"labels.csv": as_csv(rows[::2]), "gcc.csv": as_csv(rows, ["site", "date", "gcc"])}
    steps.sign_in(page, server)
    steps.new_dataset(page, "Colours")
    steps.choose_files(page, {name: text.encode() for name, text in tables.items()})
    expect(page.locator("#heading p")).to_have_text("2 files")
    follow(page, "Train a stage classifier")
    page.get_by_label("Label", exact=True).select_option("stage")
    page.get_by_label("Group").select_option("farm")
    page.get_by_label("Order of stages").fill("bare, early, green, ripe")
    press(page, "Start")
    wait_for_state(page, "succeeded")
    expect(page.locator(".summary")).to_contain_text(f"{len(rows) // 2} dated values from groups")

    follow(page, "Use the model")
    press(page, "Predict")
    wait_for_state(page, "succeeded")
    expect(page.locator("#result .plot .legendtext")).to_have_text(
        ["bare", "early", "green", "ripe"]
    )
    expect(page.get_by_role("link", name="Use as suggestions")).to_have_count(0)
    lines = downloaded(page, "predictions.csv").read_text().splitlines()
    assert lines[0] == "site,date,label,confidence" and len(lines) == len(rows) + 1
