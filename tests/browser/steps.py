"""What a person does on the pages."""

from playwright.sync_api import expect

from tests.servers import PASSWORD


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    return download.value.path()


def carry_session(page, server):
    cookie = {"name": "mercek_session", "value": server.session, "url": server.url}
    page.context.add_cookies([cookie])


def sign_in(page, server):
    carry_session(page, server)
    page.goto(server.url)


def sign_up(page, server):
    page.goto(server.setup_link)
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    press(page, "Create account")
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()


def new_dataset(page, name="Tray"):
    page.get_by_label("Project name").fill("Greenhouse")
    press(page, "New project")
    page.get_by_label("Dataset name").fill(name)
    press(page, "New dataset")
    page.wait_for_url("**/datasets/*/")


def choose_files(page, files):
    payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.get_by_label("Choose files").set_input_files(payloads)


def wait_for_state(page, state):
    expect(page.locator("#state")).to_have_text(state)


def run_the_example(page, title):
    page.locator("article", has_text=title).get_by_role("button").click()
    expect(page.locator(".summary")).to_be_visible()
    wait_for_state(page, "succeeded")
    expect(page.locator("#result .plot svg").first).to_be_visible()
