"""How each family of detection networks takes a picture and gives its boxes."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ml.tracking.detection import Detections

_COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,"
    "bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO = tuple(_COCO.split(","))
# torchvision's number for each. Its 91 places include the background, 0, and ten unused ones.
SSD_LABELS = np.setdiff1d(np.arange(1, 91), (12, 26, 29, 30, 45, 66, 68, 69, 71, 83))

Size = tuple[int, int]  # height and width of the network's input
Outputs = Sequence[np.ndarray]


class Layout(NamedTuple):
    """`decode(outputs, size, floor)` gives the boxes over `floor`, in the input's pixels."""

    title: str
    decode: Callable[[Outputs, Size, float], Detections]
    floor: float  # the least score that may continue a track
    sure: float  # the least that may start one
    overlap: float = 0.5  # of two boxes of a class that overlap more, the weaker goes
    letterbox: bool = False  # else the picture is stretched
    scale: float = 1.0  # of the values 0 to 255, in BGR


def _over(scores: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns, several times as fast as a 2-D `nonzero`."""
    return np.divmod(np.flatnonzero(scores > floor), scores.shape[1])


def _ssd(outputs: Outputs, size: Size, floor: float) -> Detections:
    boxes, scores = outputs
    anchors = np.flatnonzero(scores[:, 0] < 1 - floor)  # the background leaves room for a class
    scores = scores[anchors][:, SSD_LABELS]
    rows, classes = _over(scores, floor)
    return Detections(boxes[anchors[rows]], scores[rows, classes], classes)


_NANODET_STRIDES, _NANODET_BINS = (8, 16, 32), 8


@cache
def _nanodet_centres(size: Size, stride: int) -> np.ndarray:
    rows, columns = np.indices([-(-side // stride) for side in size]).reshape(2, -1)
    return (np.stack([columns, rows, columns, rows], axis=1) + 0.5) * stride


def _nanodet(outputs: Outputs, size: Size, floor: float) -> Detections:
    levels = []
    for stride, (scores,), (sides,) in zip(
        _NANODET_STRIDES, outputs[::2], outputs[1::2], strict=True
    ):
        cells, classes = _over(scores, floor)
        bins = sides[cells].reshape(-1, 4, _NANODET_BINS)
        weights = np.exp(bins - bins.max(axis=2, keepdims=True))
        reach = stride * (weights @ np.arange(_NANODET_BINS)) / weights.sum(axis=2)
        boxes = _nanodet_centres(size, stride)[cells] + reach * (-1, -1, 1, 1)
        levels.append((boxes, scores[cells, classes], classes))
    return Detections(*map(np.concatenate, zip(*levels, strict=True)))


def _fastestdet(outputs: Outputs, size: Size, floor: float) -> Detections:
    (maps,) = outputs[0]
    grid = np.array(maps.shape[:0:-1])
    values = maps.reshape(len(maps), -1)
    scores = values[0] ** 0.6 * values[5:].max(axis=0) ** 0.4
    cells = np.flatnonzero(scores > floor)
    chosen = values[:, cells].T
    centres = (np.stack(np.divmod(cells, grid[0])[::-1], axis=1) + np.tanh(chosen[:, 1:3])) / grid
    halves = 0.5 / (1 + np.exp(-chosen[:, 3:5]))
    boxes = np.hstack([centres - halves, centres + halves]) * np.tile(size[::-1], 2)
    return Detections(boxes, scores[cells], chosen[:, 5:].argmax(axis=1))


SSDLITE = Layout("SSDLite", _ssd, floor=0.2, sure=0.5, overlap=0.55)
NANODET = Layout("NanoDet", _nanodet, floor=0.25, sure=0.4, letterbox=True)
FASTESTDET = Layout("FastestDet", _fastestdet, floor=0.5, sure=0.65, scale=1 / 255)


def recognise(
    size: Size, shapes: Sequence[tuple[int, ...]]
) -> tuple[Layout, list[int], int] | None:
    """From the outputs' shapes: the layout, the order to decode them in, and how many classes."""
    if len(shapes) == 1 and len(shapes[0]) == 4:
        batch, channels, *grid = shapes[0]
        if batch == 1 and channels > 5 and grid == [side / 16 for side in size]:
            return FASTESTDET, [0], channels - 5
    if len(shapes) != 6 or any(len(shape) != 3 for shape in shapes):
        return None
    order: list[int] = []
    for stride in _NANODET_STRIDES:
        cells = len(_nanodet_centres(size, stride))
        level = [index for index, shape in enumerate(shapes) if shape[:2] == (1, cells)]
        order += sorted(level, key=lambda index: shapes[index][2] == 4 * _NANODET_BINS)
    widths = [shapes[index][2] for index in order]
    if widths != [*widths[:1], 4 * _NANODET_BINS] * 3 or not widths[0]:
        return None
    return NANODET, order, widths[0]
