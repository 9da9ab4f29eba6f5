"""Run by a Python that has `trackers` and `motmetrics`, apart from Mercek. See tracker.py."""

import sys
from pathlib import Path

import numpy as np


def track(video: str, detections: str, fps: str, sure: str, out: str) -> None:
    """BoT-SORT on rows of frame, left, top, right, bottom and score."""
    import cv2
    import supervision  # type: ignore[import-not-found]
    import trackers  # type: ignore[import-not-found]

    tracker = trackers.BoTSORTTracker(
        frame_rate=float(fps),
        track_activation_threshold=float(sure),
        high_conf_det_threshold=float(sure),
    )
    found, capture, rows = np.load(detections), cv2.VideoCapture(video), []
    for frame in range(1, int(found[:, 0].max()) + 1):
        here = found[found[:, 0] == frame]
        given = supervision.Detections(here[:, 1:5], confidence=here[:, 5])
        tracks = tracker.update(given, capture.read()[1])
        for box, number in zip(tracks.xyxy, tracks.tracker_id, strict=True):
            if number >= 0:
                rows.append([frame, number, *box[:2], *(box[2:] - box[:2]), 1])
    np.save(out, rows)


def score(truth: str, tracks: str) -> None:
    import motmetrics  # type: ignore[import-not-found]

    vars(np).setdefault("asfarray", lambda a: np.asarray(a, float))  # gone since numpy 2
    true, found = (motmetrics.io.loadtxt(Path(path)) for path in (truth, tracks))
    events = motmetrics.utils.compare_to_groundtruth(true, found, "iou", distth=0.5)
    names = ["mota", "idf1", "num_switches"]
    print(*motmetrics.metrics.create().compute(events, metrics=names).iloc[0])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
