"""Operations whose every output is known beforehand, for the tests of workers and of faults."""

import hashlib
import os
import signal
import subprocess
import sys
import time

import mercek


def never_finish(item):
    """As a decoder that is stuck, or that fills the memory. Any time limit comes sooner."""
    if item.name == "slow.stuck" and signal.alarm(0):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
    held = b"x" * (item.name == "large.stuck") * 450 * 2**20
    time.sleep(600)
    return {"summary": len(held)}, None


stuck = mercek.FileKind("stuck", [".stuck"], never_finish)
study = mercek.Study("jobs", "Jobs", "Operations for the tests of workers.", kinds=[stuck])

POINTS = 5


class StampParams(mercek.Params):
    seed: int = mercek.param(0, help="Decides the files.")
    pieces: int = mercek.param(4, help="How many files.")
    seconds: float = mercek.param(0, help="For each piece.")


class HogParams(mercek.Params):
    megabytes: int = mercek.param(0, help="What a child process holds.")


def stamped(seed, index, content):
    return hashlib.shake_256(f"{seed} {index} ".encode() + content).digest(5000)


@study.operation("Stamp", reads="image")
def stamp(inputs, params: StampParams, context):
    """Write files that follow from the seed and the first input, and say who made each."""
    context.log(f"pid {os.getpid()}")

    def make(index, folder):
        time.sleep(params.seconds)
        content = stamped(params.seed, index, inputs[0].path.read_bytes())
        (folder / f"{index}.bin").write_bytes(content)
        return index, os.getpid()

    for x in range(POINTS):
        context.curve("Points", "x", x, x, ("x", "y"))
    made = context.spread(make, params.pieces)
    metrics = {"seed": params.seed, "makers": len({pid for _, pid in made})}
    return mercek.Result(
        "Stamped.",
        {name: mercek.Metric(value, name) for name, value in metrics.items()},
        tables=[mercek.Table("order", "Order", ("index",), [row[:1] for row in made])],
    )


@study.operation("Hog")
def hog(inputs, params: HogParams, context):
    """Have a child process take memory, and never end."""
    code = f"import time; held = b'x' * {params.megabytes * 2**20}; time.sleep(600)"
    child = subprocess.Popen([sys.executable, "-S", "-c", code])
    context.log(f"pid {child.pid}")
    child.wait()
