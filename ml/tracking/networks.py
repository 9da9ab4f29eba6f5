"""Detection networks in onnxruntime, and the checks on an ONNX file that a user brings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from ml.core import limits
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.tracking.detection import Detections
from ml.tracking.layouts import COCO, Layout, recognise
from ml.tracking.tracks import SURE_SCORE
from ml.tracking.view import Pose

_CANDIDATES = 1_000  # the most boxes in a frame before suppression
_WANTED = "Use a NanoDet file with six outputs, or a FastestDet file."


class Network:
    """A `Detector`. Scores are rescaled, so that 0.5 means "sure" in every layout."""

    def __init__(
        self, session: Any, layout: Layout, order: Sequence[int], classes: Sequence[str]
    ) -> None:
        self.name, self.classes = layout.title, classes
        self._session, self._layout = session, layout
        (given,) = session.get_inputs()
        self._input, self._size = given.name, (given.shape[2], given.shape[3])
        self._outputs = [session.get_outputs()[index].name for index in order]

    def detect(self, image: np.ndarray, pose: Pose) -> Detections:
        layout, (height, width) = self._layout, image.shape[:2]
        tensor, zoom, margin = self._prepared(image)
        outputs = self._session.run(self._outputs, {self._input: tensor})
        with np.errstate(all="ignore"):
            boxes, scores, classes = layout.decode(outputs, self._size, layout.floor)
        boxes = np.clip((boxes.reshape(-1, 2, 2) - margin) / zoom, 0, (width, height))
        whole = np.flatnonzero((boxes[:, 1] > boxes[:, 0]).all(axis=1))
        best = whole[np.argsort(-scores[whole], kind="stable")[:_CANDIDATES]]
        sized = np.hstack([boxes[best, 0], boxes[best, 1] - boxes[best, 0]])
        left = cv2.dnn.NMSBoxesBatched(sized, scores[best], classes[best], 0, layout.overlap)  # type: ignore[arg-type]
        kept = best[np.asarray(left, int)[: limits.NETWORK_BOXES]]
        scores = np.interp(scores[kept], (0, layout.sure, 1), (0, SURE_SCORE, 1))
        return Detections(boxes[kept].reshape(-1, 4), scores, classes[kept])

    def _prepared(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The input, with the zoom and the margin in x and y that place the picture in it."""
        frame, room = np.array(image.shape[1::-1]), np.array(self._size[::-1])
        fitted = room
        if self._layout.letterbox:
            fitted = np.maximum(np.rint(frame * (room / frame).min()), 1).astype(int)
        margin = (room - fitted) // 2
        (left, top), (width, height) = margin.tolist(), fitted.tolist()
        tensor = np.zeros((1, 3, *self._size), np.float32)
        planes = cv2.split(cv2.resize(image, (width, height)))
        for plane, channel in zip(planes, tensor[0], strict=True):
            channel[top : top + height, left : left + width] = plane
        if self._layout.scale != 1:
            tensor *= self._layout.scale
        return tensor, fitted / frame, margin


def start_session(model: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Between frames the cores belong to the camera, the video link and the motors.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Its fallback would print a damaged file's error, and try the same provider again.
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def open_network(path: Path, threads: int = 1) -> Network:
    """Its faults do not name the file, whose path may be a hash: see `errors.naming`."""
    model = _self_contained(path)
    try:
        session = start_session(model, threads)
        size = _picture_size(session.get_inputs())
        blank = {session.get_inputs()[0].name: np.zeros((1, 3, *size), np.float32)}
        shapes = [tuple(output.shape) for output in session.run(None, blank)]
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors have no common base
        cause = " ".join(str(error).rpartition(" : ")[2].split())[:200]
        raise InputError(f"This network does not run ({cause}). {_WANTED}", "model") from error
    found = recognise(size, shapes)
    if found is None:
        given = ", ".join("×".join(map(str, shape)) for shape in shapes[:8])
        raise InputError(f"Its outputs ({given}) are in no known layout. {_WANTED}", "model")
    layout, order, count = found
    classes = COCO if count == len(COCO) else [f"class {index}" for index in range(count)]
    return Network(session, layout, order, classes)


def inspect_network(item: Item) -> tuple[dict[str, Any], None]:
    with naming(item.name):
        network = open_network(item.path)
    return {"summary": f"{network.name}, {len(network.classes)} classes"}, None


def _picture_size(inputs: Sequence[Any]) -> tuple[int, int]:
    match [(given.type, given.shape) for given in inputs]:
        case [("tensor(float)", [_, 3, int(height), int(width)])]:
            if max(height, width) <= limits.NETWORK_SIDE:
                return height, width
    raise InputError(
        "Its input is not one colour picture in float32, of a fixed size up to "
        f"{limits.NETWORK_SIDE:,} pixels a side. {_WANTED}",
        "model",
    )


def _self_contained(path: Path) -> bytes:
    """The model, once it is known to name no other file and to hold no loop."""
    import onnx

    try:
        if path.stat().st_size > limits.NETWORK_BYTES:
            raise InputError(
                f"It is over {limits.NETWORK_BYTES // limits.MB} MB. {_WANTED}", "model"
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}.", "model") from error
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # protobuf's errors depend on which of its builds is installed
        model = onnx.ModelProto()
    if not model.graph.node:
        raise InputError("It is damaged, or is not an ONNX file. Fetch it again.", "model")
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise InputError(
                "It keeps its weights in another file (external data), which is never opened. "
                "Save it as one file.",
                "model",
            )
        if isinstance(part, onnx.NodeProto) and (
            part.domain not in ("", "ai.onnx") or part.op_type in ("Loop", "Scan")
        ):
            raise InputError(
                f"It uses the operator {part.op_type[:50]!r}, which is not run. {_WANTED}", "model"
            )
    return data


def _parts(message: Any) -> Iterator[Any]:
    """Every message within, since tensors also sit in attributes, subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)
