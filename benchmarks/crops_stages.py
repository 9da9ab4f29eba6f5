"""Stages from colour tables, on farms that the model has not seen.

    python -m benchmarks.crops_stages FOLDER [--label stage4] [--group farm] [--parts 4]

FOLDER has a labels.csv and a denser series. Each part of the groups in turn is taken out of
labels.csv, and a model that was trained on the rest labels it through crops.predict: from both
tables, from each alone, and without the order of stages.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import numpy as np

import mercek
from benchmarks.crops_accuracy import rows_of

Row = dict[str, str]


def write(path: Path, rows: list[Row], without: tuple[str, ...] = ()) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, [k for k in rows[0] if k not in without], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(rows)
    return path


def returns(rows: list[Row]) -> int:
    """How often a stage gives way to another and is back within ten days."""
    runs = [list(run) for _, run in groupby(rows, lambda row: (row["site"], row["label"]))]
    return sum(
        (a[-1]["site"], a[-1]["label"]) == (b[0]["site"], b[0]["label"])
        and int((np.datetime64(b[0]["date"]) - np.datetime64(a[-1]["date"])).astype(int)) <= 10
        for a, b in zip(runs, runs[2:], strict=False)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label", default="stage4")
    parser.add_argument("--group", default="farm")
    parser.add_argument("--parts", type=int, default=4)
    args = parser.parse_args()
    labels = rows_of(args.folder / "labels.csv")
    series = [row for p in args.folder.glob("*.csv") if p.stem != "labels" for row in rows_of(p)]
    groups = sorted({row[args.group] for row in labels})
    answers: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    flickers: dict[str, int] = defaultdict(int)
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        for part in range(args.parts):
            held = [row for row in labels if row[args.group] in groups[part :: args.parts]]
            sites = {row["site"] for row in held}
            known = [
                write(out / f"{stem}.csv", [row for row in rows if row["site"] not in sites])
                for stem, rows in (("labels", labels), ("series", series))
            ]
            mercek.run("crops.train", known, out=out, label=args.label, group=args.group, folds=3)
            days = write(out / "days.csv", held, (args.label,))
            curve = write(out / "curve.csv", [row for row in series if row["site"] in sites])
            cases = {
                "both tables": ([days, curve], True),
                "both, without the order": ([days, curve], False),
                "the dense series alone": ([curve], True),
                "the labelled days alone": ([days], True),
            }
            for case, (inputs, ordered) in cases.items():
                model = out / "model.mercek"
                mercek.run("crops.predict", inputs, out=out, model=model, in_order=ordered)
                rows = rows_of(out / "predictions.csv")
                flickers[case] += returns(rows)
                given = {(row["site"], row["date"]): row for row in rows}
                for row in held:
                    answer = given[row["site"], row["date"]]
                    right = answer["label"] == row[args.label]
                    answers[case].append((right, float(answer["confidence"])))
    print("| given | accuracy | mean confidence | returns within 10 days |\n|---|---|---|---|")
    for case, pairs in answers.items():
        accuracy, confidence = np.mean(pairs, axis=0)
        print(f"| {case} | {accuracy:.1%} | {confidence:.1%} | {flickers[case]} |")


if __name__ == "__main__":
    main()
