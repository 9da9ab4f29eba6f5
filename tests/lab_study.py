"""A lab's own study, as `MERCEK_STUDIES` adds one. It does what job tests need on request."""

import os
import time
from typing import Literal

import mercek

study = mercek.Study("lab", "Lab", "Operations for tests.")


class CountParams(mercek.Params):
    seconds: float = mercek.param(0, ge=0, le=600, unit="s", help="How long to take.")
    fault: Literal["none", "input", "bug"] = mercek.param("none", help="How to fail.")


@study.operation("Count files", reads="image")
def count(inputs, params: CountParams, context):
    """Count the files, slowly."""
    context.log(f"pid {os.getpid()}")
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
