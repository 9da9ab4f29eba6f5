"""What a dataset's page offers first."""

import re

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
    assert "radar.process" in buttons and main == buttons[0]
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
