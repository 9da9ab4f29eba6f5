"""The manual's example of a study gets its form and run page from its declaration alone."""

from playwright.sync_api import expect

from tests.browser import steps
from tests.manual import example
from tests.servers import picture


def test_the_example_study_runs_from_its_form(page, server):
    assert len(example("adding-a-study.md", "python").splitlines()) < 80
    steps.sign_in(page, server)
    steps.new_dataset(page)
    steps.choose_files(page, {"dusk.png": picture(0), "noon.png": picture(250)})
    expect(page.locator("#heading p")).to_have_text("2 files")
    page.goto(page.locator("a[href$='light.measure/']").evaluate("link => link.href"))
    page.get_by_label("Dark below").fill("100")
    page.get_by_label("Dark below").press("Enter")
    expect(page.locator(".summary")).to_have_text("1 of 2 photos are dark.")
    expect(page.get_by_role("row", name="noon.png")).to_contain_text("131")
