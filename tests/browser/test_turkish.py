"""A short job in Turkish."""

import re
import zipfile

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.looking import is_sound
from tests.browser.steps import downloaded, follow, press
from tests.servers import picture


def test_a_job_in_turkish_keeps_its_names_and_has_decimal_commas(page, server, tmp_path):
    steps.sign_in(page, server)
    page.goto(f"{server.url}/?kept=1#main")
    press(page, "Türkçe")
    page.get_by_label("Projenin adı").fill("İzmir serası")
    assert page.url.endswith("/?kept=1#main")
    press(page, "Yeni proje")
    page.get_by_label("Veri kümesinin adı").fill("Işık şiddeti")
    press(page, "Yeni veri kümesi")
    files = {"İlk ışık.png": picture(), "şasi.png": picture(200), "boş.heic": b"x"}
    payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.get_by_label("Dosya seç", exact=True).set_input_files(payloads)
    expect(page.locator("#heading p")).to_have_text("2 dosya")
    expect(page.locator("details.notice")).to_contain_text("boş.heic: Bu fotoğraf biçimi okunmuyor")
    is_sound(page)

    page.goto(f"{page.url}run/lab.guess/?seconds=0.125")
    seconds = page.locator("#param-seconds")
    expect(seconds).to_have_value("0,125")
    seconds.fill("600,5")
    press(page, "Başlat")
    expect(page.get_by_role("alert")).to_contain_text("Değer en çok 600 olmalıdır.")
    page.reload()
    press(page, "Başlat")
    steps.wait_for_state(page, "tamamlandı")
    expect(page.locator("h1")).to_contain_text("Çalıştırma 1")
    expect(page.locator(".metrics dd")).to_have_text("%90,0%95 aralığı: %85,0 – %95,0")
    expect(page.locator("[data-live] .xtick text").nth(1)).to_have_text(re.compile(r"0,\d"))
    expect(page.locator("#heading time")).to_have_text(re.compile(r"\d+ \w{3} 20\d\d \d\d:\d\d"))
    is_sound(page)
    (run,) = server.get("runs/")["results"]
    assert run["params"]["seconds"] == 0.125
    report = downloaded(page, "Rapor, tek HTML dosyası").read_text("utf-8")
    assert '<html lang="tr">' in report and "%90,0" in report and "Işık şiddeti" in report
    assert "Eksenleri s" in report  # its plots' words travel with it
    inputs = tmp_path / "inputs.zip"
    inputs.write_bytes(server.api.get(f"runs/{run['id']}/inputs/").content)
    with zipfile.ZipFile(inputs) as archive:
        assert any(name.endswith("İlk ışık.png") for name in archive.namelist())

    follow(page, "Işık şiddeti")
    press(page, "English")
    expect(page.locator("#heading p")).to_have_text("2 files")
