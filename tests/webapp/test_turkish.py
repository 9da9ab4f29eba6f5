"""Answers, results and error pages for someone who reads Turkish."""

import copy
import logging

import pytest
from django.test import Client
from django.utils import translation

from ml.core.result import Figure
from tests.servers import picture
from webapp.accounts.setup import setup_path
from webapp.language.results import said_result
from webapp.language.speech import language_of
from webapp.storage.faults import NoRoom

TURKISH = {"Accept-Language": "tr-TR,en;q=0.5"}


@pytest.fixture(autouse=True)
def _english_afterwards():
    """A request leaves its language active on the test's thread."""
    yield
    translation.deactivate()


def test_errors_follow_the_request_and_keep_their_field_names(ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture(), "ışık.heic": b"x"})
    work()
    english = ada.submit(dataset, status=400, seconds=600.5)
    assert english["detail"] == "seconds=600.5: Input should be less than or equal to 600."
    ada.cookies["mercek_language"] = "tr"
    turkish = "seconds=600.5: Değer en çok 600 olmalıdır."
    refused = ada.submit(dataset, status=400, seconds=600.5)
    assert refused == {"detail": turkish, "fields": {"seconds": turkish}}
    assert ada.call("get", "nothing/", 404)["detail"] == "API’de böyle bir adres yok."
    assert "zorunlu" in ada.call("post", "projects/", 400)["fields"]["name"]
    (unread,) = ada.call("get", f"datasets/{dataset['id']}/rejections/")["results"]
    assert unread["reason"].startswith("ışık.heic: Bu fotoğraf biçimi okunmuyor.")


def test_a_result_is_said_but_not_the_users_classes():
    classes = ["image", "Original"]  # which are phrases of ours too
    data = [
        {"name": "Original", "type": "bar", "x": classes, "y": [1, 2]},
        {"name": "selected", "hovertemplate": "%{y} taken for %{x}: %{z}<extra></extra>"},
        {"colorbar": {"title": {"text": "Size"}}},
    ]
    layout = {"yaxis": {"title": {"text": "Files"}}, "annotations": [{"text": "not in the paper"}]}
    table = {"name": "predictions", "title": "Metrics", "columns": ["label", "note"]}
    result = {
        "summary": "Try again.",
        "notes": [],
        "galleries": [],
        "figures": [Figure("Runs", data, layout).to_json()],
        "tables": [table | {"rows": [[name, "Try again."] for name in classes]}],
    }
    stored = copy.deepcopy(result)
    assert said_result(result) is result
    with translation.override("tr"):
        shown = said_result(result)
    assert result == stored
    (figure,), (table,) = shown["figures"], shown["tables"]
    assert figure["data"] == [
        data[0],
        {"name": "seçilen", "hovertemplate": "%{y}, %{x} sanıldı: %{z}<extra></extra>"},
        {"colorbar": {"title": {"text": "Boyut"}}},
    ]
    assert figure["layout"]["yaxis"]["title"]["text"] == "Dosyalar"
    assert figure["layout"]["annotations"] == [{"text": "makalede yok"}]
    assert table["headings"] == ["etiket", "not"] and table["columns"] == ["label", "note"]
    assert table["rows"][0] == ["image", "Yeniden deneyin."]


def test_a_socket_takes_the_cookie_before_the_browsers_wish():
    assert language_of("", "tr-TR,en;q=0.5") == "tr"
    assert language_of("a=b; mercek_language=en", "tr") == language_of("", "de") == "en"


@pytest.mark.django_db
def test_the_switch_returns_to_a_one_time_link_and_logs_nothing_of_it(caplog):
    caplog.set_level(logging.DEBUG)
    visitor, link = Client(), setup_path()
    token = link.split("/")[2]
    assert token not in visitor.get(link).text
    page = visitor.post("/language/", {"language": "tr", "next": link}, follow=True)
    assert page.redirect_chain == [(link, 302)] and "Kullanıcı adı" in page.text
    assert token not in caplog.text


def test_a_page_that_has_no_request_is_in_turkish_too(ada, monkeypatch):
    def full():
        raise NoRoom

    monkeypatch.setattr("webapp.experiments.lists.studies", full)
    ada.raise_request_exception = False
    page = ada.get("/", headers=TURKISH)
    assert page.status_code == 507 and '<html lang="tr">' in page.text
    assert "Sunucunun diski dolu. Kabul ettiği" in page.text and "/language/" not in page.text
