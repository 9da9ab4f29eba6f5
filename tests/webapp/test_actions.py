"""What a dataset's page offers first."""

import re

from ml.core.context import Context
from ml.core.modelfile import Model, write_model
from tests.servers import picture


def offered(caller, dataset):
    """The operations that have buttons, and the one that is the main action."""
    page = caller.get(f"/datasets/{dataset['id']}/").content.decode()
    buttons = re.findall(r'class="button( primary)?" href="[^"]*/run/([\w.]+)/"', page)
    return [name for _, name in buttons], next((name for main, name in buttons if main), None)


def test_radar_lines_lead_to_training_only_once_they_have_labels(ada, work, wire):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"wire.out": wire["wire.out"]})
    work()
    buttons, main = offered(ada, dataset)
    assert "radar.process" in buttons and main == "wires.survey"
    assert not {"wires.train", "wires.predict", "soil.train"} & set(buttons)
    ada.upload(dataset, {"labels.csv": b"file,target\nwire.out,wire\n"})
    work()
    assert offered(ada, dataset)[1] == "wires.train"


def test_labelled_pictures_offer_every_study_until_one_has_been_used(ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"pipe/a.png": picture(1), "none/b.png": picture(2)})
    work()
    assert offered(ada, dataset) == (["crops.train", "wires.train", "soil.train"], None)
    ada.submit(dataset, "wires.train")
    assert offered(ada, dataset)[1] == "wires.train"


def test_the_viewer_leads_to_a_model_for_that_line_alone(ada, work, wire):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.out": wire["wire.out"], "b.out": wire["wire.out"]})
    work()
    line = ada.call("get", "items/", dataset=dataset["id"])["results"][1]["id"]
    viewer = ada.get(f"/radargrams/{line}/").content.decode()
    (link,) = re.findall(r'href="([^"]*wires\.survey[^"]*)"', viewer)
    assert re.findall(r'name="items\[\]" value="(.*?)"', ada.get(link).content.decode()) == [line]


def test_a_model_that_learned_from_simulation_alone_is_marked_and_offered(
    ada, work, wire, tmp_path
):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"wire.out": wire["wire.out"]})
    work()
    write_model(Model("wires.predict", "A model.", {"simulated_only": True}, {}), Context(tmp_path))
    with (tmp_path / "model.mercek").open("rb") as file:
        model = ada.post("/api/v1/models/", {"project": dataset["project"], "file": file}).json()
    assert model["simulated_only"]
    assert b"Trained on simulation only" in ada.get(f"/models/{model['id']}/").content
    assert offered(ada, dataset)[1] == "wires.predict"
