"""A lab's own study, as `MERCEK_STUDIES` adds one. It does what job tests need on request."""

import os
import sys
import time
from typing import Literal

import mercek

study = mercek.Study("lab", "Lab", "Operations for tests.")

learning = mercek.Study("torchlab", "Torch lab", "A study that uses torch.", preload=("torch",))


class CountParams(mercek.Params):
    seconds: float = mercek.param(0, ge=0, le=600, unit="s", help="How long to take.")
    fault: Literal["none", "input", "bug"] = mercek.param("none", help="How to fail.")


class GuessParams(CountParams):
    method: Literal["good", "poor", "broken"] = mercek.param("good", help="How to guess.")


@study.operation("Count files", reads="image")
def count(inputs, params: CountParams, context):
    """Count the files, slowly."""
    context.log(f"pid {os.getpid()}")
    context.log(f"torch is {'loaded' if 'torch' in sys.modules else 'absent'}")
    steps = int(params.seconds * 20)
    for step in range(steps):
        context.progress(step / steps, "Counting")
        context.curve("Steps", "step", step, step, ("x", "y"))
        time.sleep(0.05)
    if params.fault == "input":
        raise mercek.InputError("That is too long.", "seconds")
    if params.fault == "bug":
        raise KeyError("oops")
    rows = [(item.name, item.columns.get("label", "")) for item in inputs]
    return mercek.Result(
        f"There are {len(inputs)} files.",
        metrics={"files": mercek.Metric(len(inputs), "Files", better="higher")},
        tables=[mercek.Table("files", "Files", ("file", "label"), rows)],
    )


@study.operation("Guess", reads="image")
def guess(inputs, params: GuessParams, context):
    """Give each method a made-up score, or fail."""
    if params.method == "broken":
        raise mercek.InputError("This method needs a second column.", "method")
    count(inputs, params, context)
    score = {"good": 0.9, "poor": 0.6}[params.method]
    metric = mercek.Metric(score, "Accuracy", "share", "higher", (score - 0.05, score + 0.05))
    return mercek.Result(f"The {params.method} method guessed.", metrics={"accuracy": metric})


@learning.operation("Multiply")
def multiply(inputs, params: mercek.Params, context):
    """Run a parallel kernel, and say how torch was set up."""
    warm = "torch" in sys.modules
    import torch

    total = float((torch.ones(500, 500) @ torch.ones(500, 500)).mean())
    facts = {"total": total, "warm": warm, "threads": torch.get_num_threads()}
    facts["allowed"] = context.threads
    return mercek.Result(
        "Done.", {name: mercek.Metric(float(v), name) for name, v in facts.items()}
    )
