"""`mercek run` as a terminal shows it: help, a progress bar and the result."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from tqdm import tqdm

from mercek.local import run_files
from ml.core.catalogue import find_operation, operations
from ml.core.context import Listener
from ml.core.operation import Parameter
from ml.formats.text import listed


def describe(name: str | None) -> str:
    """All operations, or the parameters of one."""
    if name is None:
        lines = [f"  {op.name:22}{op.title}" for op in operations().values()]
        return "\n".join(["operations:", *lines, "", "For parameters: mercek run OPERATION --help"])
    operation = find_operation(name)
    lines = [f"  {_setting(p):22}{p.help} ({p.accepts})" for p in operation.parameters]
    if operation.methods:
        lines += ["", "method=all runs every method, each into its own sub-folder."]
    return "\n".join([f"{operation.name}: {operation.description}", "", "parameters:", *lines])


def _setting(parameter: Parameter) -> str:
    default = "" if parameter.default is None else parameter.default
    return f"{parameter.name}={'(required)' if parameter.required else default}"


def run(name: str, inputs: Sequence[str], values: Mapping[str, Any], out: str) -> None:
    watched(partial(run_files, name, inputs, values, out), out)


def watched(perform: Callable[[Listener], dict[str, Any]], out: str) -> dict[str, Any]:
    """Show its progress, then its result."""
    layout = "{percentage:3.0f}% |{bar:24}| {remaining} left  {desc}"
    with tqdm(total=1, bar_format=layout, leave=False, delay=0.2, miniters=0, disable=None) as bar:

        def show(kind: str, data: dict[str, Any]) -> None:
            if kind == "progress":
                bar.set_description_str(data["message"], refresh=False)
                bar.update(min(data["fraction"], 1.0) - bar.n)

        result = perform(show)
    print(result["summary"])
    for note in result["notes"]:
        print(f"  - {note}")
    for metric, value in result["metrics"].items():
        print(f"{metric} = {value:.6g}")
    print(
        f"Wrote {listed(sorted(result['files'], key=lambda name: name.count('/')), 8)} into {out}"
    )
    return result
