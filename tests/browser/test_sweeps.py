"""A sweep, from the form to its plot."""

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.looking import is_sound
from tests.servers import picture


def test_a_sweep_is_typed_into_the_form_and_its_plot_fills_in(page, server):
    steps.sign_in(page, server)
    steps.new_dataset(page)
    steps.choose_files(page, {"a.png": picture()})
    expect(page.locator("#heading p")).to_have_text("1 file")
    page.goto(f"{page.url}run/lab.guess/")
    page.get_by_text("Sweep: try several values").click()
    page.get_by_role("checkbox", name="good").check()
    page.get_by_role("checkbox", name="poor").check()
    seconds = page.get_by_label("Seconds (s): values")
    seconds.fill("0,1,0,2")
    steps.press(page, "Start the sweep")
    expect(page.locator(".field", has=seconds)).to_contain_text("could be decimal marks")
    seconds.fill("0,1; 0,2")
    seconds.press("Enter")
    expect(page.locator(".summary")).to_contain_text("4 of 4 runs succeeded.")
    expect(page.get_by_role("row", name="seconds=0.1, method=good")).to_contain_text("Selected")
    legend = page.locator("figure", has_text="against seconds").locator(".legendtext")
    expect(legend).to_have_text(["method=good", "method=poor", "selected"])
    is_sound(page)
    steps.follow(page, "Sweeps")
    expect(page.get_by_role("row", name="Guess: seconds, method")).to_contain_text("4 / 4")
