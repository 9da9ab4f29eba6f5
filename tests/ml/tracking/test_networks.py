import http.server
import subprocess
import sys
import threading
from hashlib import sha256
from itertools import islice

import cv2
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from torchvision.models.detection import SSDLite320_MobileNet_V3_Large_Weights as Published

from ml.core.errors import InputError
from ml.core.items import Item
from ml.tracking import mot, ssd
from ml.tracking.detectors import class_indices, open_detector
from ml.tracking.layouts import COCO, SSD_LABELS, SSDLITE
from ml.tracking.motion import MotionDetector
from ml.tracking.networks import inspect_network, open_network
from ml.tracking.ssd_export import untrained
from ml.tracking.video import Video
from ml.tracking.view import Lens, Pose
from tests.seeded_ssd import save_seeded_weights, torchvision_call
from tests.servers import ROOT

LENS = Lens(640, 480, 55)


@pytest.fixture(autouse=True)
def no_weights(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.delenv("MERCEK_WEIGHTS", raising=False)


@pytest.fixture(scope="module")
def frames(shared_data):
    with Video(shared_data / "tracker/pets09-s2l1/video.avi") as video:
        return [image for _, image in islice(video, 0, 100, 20)]


def test_exported_ssdlite_gives_torchvisions_boxes_and_then_needs_no_torch(
    frames, tmp_path, monkeypatch
):
    weights = save_seeded_weights(tmp_path, frames)
    monkeypatch.setenv("MERCEK_WEIGHTS", str(tmp_path))
    detector, notes = open_detector("auto", None, LENS, cache=tmp_path / "cache")
    assert detector.name == "SSDLite" and "not the ones that torchvision publishes" in notes[0]
    model = untrained().eval()
    model.load_state_dict(torch.load(weights))
    model.score_thresh, bests = SSDLITE.floor, set()
    for frame in frames[2:]:
        # Doubled pixels, which both libraries shrink to the same values.
        image = cv2.resize(frame, (320, 320)).repeat(2, axis=1)
        theirs = {key: value.numpy() for key, value in torchvision_call(model, image).items()}
        named = np.isin(theirs["labels"], SSD_LABELS)
        found = detector.detect(image, Pose())
        assert 5 < named.sum() < 100
        assert SSD_LABELS[found.classes].tolist() == theirs["labels"][named].tolist()
        np.testing.assert_allclose(found.scores, theirs["scores"][named], atol=1e-3)
        np.testing.assert_allclose(found.boxes, theirs["boxes"][named], atol=0.05)
        bests.add(round(found.scores[0], 3))
    assert len(bests) == 3
    again = (
        "import sys, pathlib; from ml.tracking.ssd import open_ssd;"
        "open_ssd(1, pathlib.Path(sys.argv[1])); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", again, tmp_path / "cache"], cwd=ROOT, check=True)


def test_ssdlites_classes_file_and_cache_are_torchvisions():
    assert tuple(np.array(Published.COCO_V1.meta["categories"])[SSD_LABELS]) == COCO
    assert Published.COCO_V1.url == ssd.URL
    assert str(ssd._in_torch_cache().parents[1]) == torch.hub.get_dir()


@pytest.mark.parametrize(("content", "cause"), [(None, "MERCEK_WEIGHTS"), (b"PK", "is damaged")])
def test_without_weights_motion_runs_and_says_so(content, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("MERCEK_WEIGHTS", str(tmp_path))
    if content:
        (tmp_path / ssd.FILE).write_bytes(content)
    detector, (note,) = open_detector("auto", None, LENS, cache=tmp_path)
    assert isinstance(detector, MotionDetector) and "in place of SSDLite" in note and cause in note
    with pytest.raises(InputError, match=cause):
        open_detector("ssd", None, LENS, cache=tmp_path)


def test_weights_from_a_local_server_are_kept_only_if_their_hash_fits(tmp_path, monkeypatch):
    (tmp_path / "weights").write_bytes(b"weights")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(ssd, "URL", f"{address}/absent")
        monkeypatch.delenv("MERCEK_SSD_DOWNLOAD")
        with pytest.raises(InputError, match="did not answer"):
            ssd._downloaded()
        monkeypatch.setattr(ssd, "URL", f"{address}/weights")
        with pytest.raises(InputError, match="not the expected one"):
            ssd._downloaded()
        assert ssd.weights_at_hand() is None
        monkeypatch.setattr(ssd, "HASH_PREFIX", sha256(b"weights").hexdigest()[:8])
        assert ssd._downloaded() == ssd.weights_at_hand()
        server.shutdown()


@pytest.mark.parametrize(("file", "name"), [("nanodet_m_320", "NanoDet"), ("FastestDet",) * 2])
@pytest.mark.parametrize("left", [0, 230], ids=["wide", "tall"])
def test_real_networks_find_the_annotated_people(shared_data, frames, file, name, left):
    network = open_network(shared_data / f"tracker/models/{file}.onnx")
    truth = mot.read_rows(Item.from_path(shared_data / "tracker/pets09-s2l1/gt.txt"))
    found = network.detect(frames[0][:, left : 768 - left // 4], Pose())
    people = found.boxes[(found.classes == 0) & (found.scores >= 0.5)] + (left, 0, left, 0)
    assert network.name == name and network.classes[0] == "person"
    assert mot.overlaps(mot.corners(truth[truth[:, 0] == 1]), people).max(axis=1).min() > 0.4
    assert not (network.detect(np.zeros((1, 900, 3), np.uint8), Pose()).scores >= 0.5).any()


def constant_network(path, output, shape=(1, 3, 32, 32), change=lambda graph: None):
    node = helper.make_node("Constant", [], ["out"], value=onnx.numpy_helper.from_array(output))
    given = helper.make_tensor_value_info("in", TensorProto.FLOAT, shape)
    out = helper.make_tensor_value_info("out", TensorProto.FLOAT, output.shape)
    graph = helper.make_graph([node], "test", [given], [out])
    change(graph)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return path


def test_a_network_of_other_classes_decodes_to_a_planted_box_and_drops_a_nan_one(tmp_path):
    maps = np.zeros((1, 7, 2, 4), np.float32)
    maps[0, :, 1, 2] = 1, 0, 0, 0, 0, 0, 1
    maps[0, :, 0, 0] = 1, np.nan, 0, 0, 0, 1, 0
    network = open_network(constant_network(tmp_path / "m", maps, ("batch", 3, 32, 64)))
    found = network.detect(np.zeros((100, 400, 3), np.uint8), Pose())
    assert found.boxes.tolist() == [[100, 25, 300, 75]]
    assert network.classes[found.classes[0]] == "class 1"


def external(graph):
    tensor = graph.node[0].attribute[0].t
    onnx.external_data_helper.set_external_data(tensor, "beside.bin")
    tensor.ClearField("raw_data")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"output": np.zeros((1, 84, 10), np.float32)}, r"\(1×84×10\) are in no known layout"),
        ({"shape": (1, 3, "height", "width")}, "fixed size"),
        ({"shape": (1, 3, 4096, 4096)}, "fixed size"),
        ({"change": external}, "external data"),
        ({"change": lambda graph: setattr(graph.node[0], "op_type", "Loop")}, "'Loop'"),
        ({"change": lambda graph: setattr(graph.node[0], "op_type", "Nothing")}, "does not run"),
    ],
)
def test_other_networks_are_refused_by_name(tmp_path, options, cause):
    path = constant_network(
        tmp_path / "m.onnx", **{"output": np.zeros((1, 6, 2, 2), np.float32)} | options
    )
    with pytest.raises(InputError, match=f"^m.onnx: .*{cause}"):
        inspect_network(Item.from_path(path))


@pytest.mark.parametrize("size", [0, 100, 500_000])
def test_a_network_that_was_cut_short_is_refused(shared_data, tmp_path, size):
    whole = (shared_data / "tracker/models/FastestDet.onnx").read_bytes()
    (tmp_path / "m").write_bytes(whole[:size])
    with pytest.raises(InputError, match="damaged"):
        open_network(tmp_path / "m")


def test_classes_are_chosen_by_name():
    assert class_indices([""], COCO) == [0]
    assert class_indices([" Car", "sports  ball"], COCO) == [2, 32]
    assert class_indices(["all"], COCO) is class_indices([], ["class 0"]) is None
    with pytest.raises(InputError, match="Did you mean 'person'"):
        class_indices(["persons"], COCO)
