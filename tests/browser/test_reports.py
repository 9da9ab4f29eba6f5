"""Tagging and moving a run, saving its figures and tables, and reading its report offline."""

import csv
import io
from xml.etree import ElementTree

import openpyxl
from PIL import Image
from playwright.sync_api import expect

from tests.browser.steps import carry_session, downloaded, follow, press
from tests.servers import picture

LABELS = ["=1+1", "<b>x</b>"]


def trained_run(server):
    dataset, rows = server.new_dataset(), io.StringIO()
    csv.writer(rows).writerows(
        [("file", "label"), *((f"{n}.png", LABELS[n % 2]) for n in range(12))]
    )
    files = [("file", (f"{n}.png", picture(20 * n))) for n in range(12)]
    files.append(("file", ("labels.csv", rows.getvalue().encode())))
    server.api.post(f"datasets/{dataset['id']}/files/", files=files).raise_for_status()
    settings = {"method": "paper", "classifier": "knn", "neighbours": 1}
    run = server.post("runs/", operation="crops.train", dataset=dataset["id"], params=settings)
    return server.get(f"runs/{run['id']}/wait/")


def saved(page, form):
    with page.expect_download() as download:
        page.get_by_role("button", name=form, exact=True).first.click()
    return download.value.path()


def test_a_run_is_tagged_moved_and_taken_away(page, server, browser, tmp_path):
    run = trained_run(server)
    carry_session(page, server)
    page.goto(f"{server.url}/projects/{run['project']}/runs/")
    page.get_by_label("Choose run 1").check()
    page.get_by_label("Move the chosen runs to").fill("Spring")
    page.get_by_label("Add tags to them").fill("ışık, dry")
    press(page, "Apply")
    expect(page.get_by_role("row", name="in Spring")).to_contain_text("ışık")

    follow(page, "Run 1")
    expect(page.locator(".plot .xtick text").first).to_be_visible()
    assert set(LABELS) <= set(ElementTree.parse(saved(page, "SVG")).getroot().itertext())
    with Image.open(saved(page, "PNG")) as figure:
        assert figure.format == "PNG" and figure.width > 1000
    with downloaded(page, "Metrics and tables").open("rb") as file:
        assert openpyxl.load_workbook(file).sheetnames[0] == "metrics"
    report = downloaded(page, "Report").rename(tmp_path / "report.html")

    with browser.new_context(offline=True, color_scheme="dark") as context:
        reader, heard = context.new_page(), []
        reader.on("request", lambda request: heard.append(request.url))
        reader.on("console", lambda message: message.type == "error" and heard.append(message.text))
        reader.on("pageerror", heard.append)
        reader.goto(report.as_uri())
        ticks = reader.locator(".plot").first.locator(".xtick text")
        expect(ticks).to_have_count(2)
        assert sorted(ticks.all_text_contents()) == sorted(LABELS)
        assert reader.evaluate(
            "document.images.length && [...document.images].every(i => i.naturalWidth)"
        )
        expect(reader.locator("form, a[href], b")).to_have_count(0)
        assert [one for one in heard if not str(one).startswith("data:")] == [report.as_uri()]
