"""The tracker's detectors and tracks, on PETS 2009 S2.L1.

    python -m benchmarks.tracker mot [--peer PYTHON]     a Python with trackers and motmetrics
    python -m benchmarks.tracker detection
    python -m benchmarks.tracker window [--frames 201 500] [--seed N]

Constants were set on frames 1 to 200, so frames 201 to 500 are also scored alone.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import mercek
from benchmarks.timing import laps
from benchmarks.tracker_window import Outcome, follow_person
from ml.core.context import usable_cores
from ml.core.items import Item
from ml.tracking import mot, ssd
from ml.tracking.detection import Detector
from ml.tracking.motion import MotionDetector
from ml.tracking.networks import open_network
from ml.tracking.tracks import Tracker
from ml.tracking.video import Video
from ml.tracking.view import Lens, Pose

FPS = 7
SPANS = ((1, 200), (201, 500), (1, 500))
PEER = Path(__file__).with_name("tracker_peer.py")
PEER_SURE_SCORES = (0.5, 0.55, 0.6)


def during(rows: np.ndarray, first: int, last: int) -> np.ndarray:
    return rows[(rows[:, 0] >= first) & (rows[:, 0] <= last)]


def run_mot(args: argparse.Namespace, scratch: Path) -> None:
    truth, found = mot.read_rows(Item.from_path(args.truth)), {}
    models = {"NanoDet": args.nanodet, "FastestDet": args.fastestdet, "motion": None}
    for name, model in models.items():
        chosen = {"model": model} if model else {"detector": "motion"}
        mercek.run("tracker.analyze", args.video, fps=FPS, out=scratch / name, **chosen)
        found[f"tracker.analyze, {name}"] = mot.read_rows(
            Item.from_path(scratch / name / "tracks.txt")
        )
    network, boxes, live = open_network(args.nanodet, usable_cores()), [], []
    with Video(args.video, FPS) as video:
        tracker = Tracker(Lens(video.width, video.height, 55), [0])
        for frame, (time_s, image) in enumerate(video, 1):
            seen = network.detect(image, Pose())
            boxes += [[frame, *b, score] for b, score, kind in zip(*seen, strict=True) if kind == 0]
            for track in tracker.update(seen, image, Pose(), time_s):
                left, top, right, bottom = track.box
                if track.seen:
                    live.append([frame, track.id, left, top, right - left, bottom - top, 1])
    found["live, NanoDet"] = np.array(live)
    np.save(scratch / "boxes.npy", boxes)
    for sure in PEER_SURE_SCORES if args.peer else ():
        peer(args, "track", args.video, scratch / "boxes.npy", FPS, sure, scratch / "peer.npy")
        found[f"BoT-SORT from {sure}, NanoDet"] = np.load(scratch / "peer.npy")
    print(f"{'MOTA, IDF1, switches':30}", *(f"{f'frames {a}-{b}':>18}" for a, b in SPANS))
    for name, rows in found.items():
        scores = (mot.score(during(truth, *span), during(rows, *span)) for span in SPANS)
        print(f"{name:30}", *(f"{s.mota:8.1%}{s.idf1:7.1%}{s.switches:3}" for s in scores))
    if args.peer:
        checked = peer(args, "score", args.truth, scratch / "NanoDet" / "tracks.txt")
        print("The first row, all frames, by py-motmetrics:", checked)


def peer(args: argparse.Namespace, *words: object) -> str:
    command = [args.peer, "-P", PEER, *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def run_detection(args: argparse.Namespace, scratch: Path) -> None:
    import torch

    from ml.tracking.layouts import SSDLITE
    from ml.tracking.ssd_export import untrained
    from tests.seeded_ssd import save_seeded_weights, torchvision_call

    threads = usable_cores()
    torch.set_num_threads(threads)
    with Video(args.video) as video:
        images = [image[:480, 128:].copy() for _, image in islice(video, 0, 200, 5)]
    if not (weights := ssd.weights_at_hand()):
        print("SSDLite has seeded weights, since torchvision's are not at hand.")
        weights, os.environ["MERCEK_WEIGHTS"] = save_seeded_weights(scratch, images), str(scratch)
    usual, strict = untrained().eval(), untrained().eval()
    for model in (usual, strict):
        model.load_state_dict(torch.load(weights, weights_only=True))
    vars(strict)["score_thresh"] = SSDLITE.floor
    calls: dict[str, Callable[[np.ndarray], Any]] = {
        "SSDLite": partial(ssd.open_ssd(threads, scratch)[0].detect, pose=Pose()),
        "torchvision, same least score": partial(torchvision_call, strict),
        "torchvision, as it comes": partial(torchvision_call, usual),
        "NanoDet": partial(open_network(args.nanodet, threads).detect, pose=Pose()),
        "FastestDet": partial(open_network(args.fastestdet, threads).detect, pose=Pose()),
    }
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for image in images:  # by turns, so that all meet the same load
        for name, call in calls.items():
            seconds[name] += laps(partial(call, image), 3)[0]
    print(f"From a 640 × 480 frame to boxes, median, threads: {threads}")
    for name, values in seconds.items():
        ratio = statistics.median(values) / statistics.median(seconds["SSDLite"])
        print(f"{name:30} {1000 * statistics.median(values):7.1f} ms {ratio:6.1f} ×")
    tracker, steps = Tracker(Lens(640, 480, 55), [0]), []
    for frame, image in enumerate(images):
        update = partial(tracker.update, calls["NanoDet"](image), image, Pose(), frame * 5 / FPS)
        steps += laps(update, 1)[0]
    print(f"{'tracking those boxes':30} {1000 * statistics.median(steps):7.1f} ms")


def run_window(args: argparse.Namespace, scratch: Path) -> None:
    people = mot.grouped(during(mot.read_rows(Item.from_path(args.truth)), *args.frames), 1)
    network = open_network(args.nanodet, usable_cores())
    ways: dict[str, tuple[Callable[[Lens], Detector], bool]] = {
        "NanoDet": (lambda lens: network, False),
        "motion": (MotionDetector, False),
        "drawn box": (MotionDetector, True),
    }
    print("Simulated. Shares of the frames in reach, followed and on target.")
    print("person frames", *(f"{name:>16}" for name in ways))
    outcomes = []
    for number, rows in people.items():
        row = [follow_person(args.video, FPS, rows, *way, args.seed) for way in ways.values()]
        outcomes.append(row)
        print_outcomes(str(number), row)
    print_outcomes("all", [Outcome(*sums) for sums in np.sum(outcomes, axis=0)])


def print_outcomes(title: str, row: list[Outcome]) -> None:
    frames = max(row[0].in_reach, 1)
    shares = (f"{each.followed / frames:9.1%}{each.on_target / frames:7.1%}" for each in row)
    print(f"{title:6} {row[0].in_reach:6}", *shares, flush=True)


def main() -> None:
    parts = {"mot": run_mot, "detection": run_detection, "window": run_window}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/tracker"))
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--frames", type=int, nargs=2, default=SPANS[-1])
    parser.add_argument("--seed", type=int, default=0, help="of the simulated camera's noise")
    args = parser.parse_args()
    args.video, args.truth = (args.data / "pets09-s2l1" / name for name in ("video.avi", "gt.txt"))
    args.nanodet = args.data / "models" / "nanodet_m_320.onnx"
    args.fastestdet = args.data / "models" / "FastestDet.onnx"
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args, Path(scratch))


if __name__ == "__main__":
    main()
