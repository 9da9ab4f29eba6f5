from playwright.sync_api import expect

from tests.browser.steps import follow, press, sign_in
from tests.servers import PASSWORD, picture


def test_a_project_is_exported_binned_imported_and_shared(page, server, tmp_path):
    sign_in(page, server)
    page.get_by_label("Project name").fill("Tarla")
    press(page, "New project")
    follow(page, "Members")
    with page.expect_download() as download:
        follow(page, "Export the project")
    download.value.save_as(tmp_path / "tarla.zip")
    page.get_by_text("Rename or delete this project").click()
    press(page, "Delete project")
    follow(page, "Deleted projects")
    expect(page.get_by_role("cell", name="Tarla", exact=True)).to_be_visible()
    press(page, "Empty the bin")
    expect(page.get_by_text("The bin is empty.")).to_be_visible()

    page.goto(f"{server.url}/import/")
    page.get_by_label("Archive").set_input_files(
        {"name": "a.zip", "mimeType": "application/zip", "buffer": picture()}
    )
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("a.zip is damaged")
    page.get_by_label("Archive").set_input_files(tmp_path / "tarla.zip")
    press(page, "Import")
    follow(page, "Members")
    press(page, "Make a link")
    link = page.get_by_text("/join/").inner_text().split()[-1]

    press(page, "Sign out")
    page.wait_for_url("**/login/")
    page.goto(link)
    page.get_by_label("Username").fill("eve")
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(page, "Create account and join")
    follow(page, "Log")
    expect(page.get_by_text("eve as viewer, invited by ada")).to_be_visible()
