"""`mercek run` as a terminal shows it: help, a progress bar and the result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from mercek.local import run_files
from ml.core.catalogue import find_operation, operations
from ml.core.errors import InputError
from ml.core.operation import Parameter, suggestion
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
    """With `method=all`, or several methods and commas between, run each into its own folder."""
    operation, asked = find_operation(name), str(values.get("method", "")).strip().lower()
    if not operation.methods or not (asked == "all" or "," in asked):
        _run_one(name, inputs, values, out)
        return
    methods = operation.methods if asked == "all" else asked.replace(",", " ").split()
    for method in methods:
        if method not in operation.methods:
            mend = suggestion(method, operation.methods)
            raise InputError(f"{name} has no method {method!r}. {mend}", "method")
    results, failures = {}, defaultdict(list)
    for method in dict.fromkeys(methods):
        print(f"[{method}]", flush=True)
        try:
            own = {**values, "method": method}
            results[method] = _run_one(name, inputs, own, str(Path(out, method)))
        except InputError as error:  # such as a column that only this method needs
            failures[str(error)].append(method)
            print("Failed.")
    if results:
        print("", *_table(results), sep="\n")
    if failures:
        raise InputError("\n".join(f"{', '.join(who)}: {why}" for why, who in failures.items()))


def _table(results: Mapping[str, dict[str, Any]]) -> list[str]:
    """Each method's headline metric."""
    headline = next((name for result in results.values() for name in result["metrics"]), "")
    rows = [("method", headline, "95% interval", "seconds")]
    for method, result in results.items():
        metric = result["metric_details"].get(headline, {})
        value = f"{metric['value']:.4g}" if metric else ""
        interval = " to ".join(f"{end:.4g}" for end in metric.get("interval") or ())
        rows.append((method, value, interval, f"{result['seconds']:.1f}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _run_one(
    name: str, inputs: Sequence[str], values: Mapping[str, Any], out: str
) -> dict[str, Any]:
    layout = "{percentage:3.0f}% |{bar:24}| {remaining} left  {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, delay=0.2, miniters=0) as bar:

        def show(kind: str, data: dict[str, Any]) -> None:
            if kind == "progress":
                bar.set_description_str(data["message"], refresh=False)
                bar.update(min(data["fraction"], 1.0) - bar.n)

        result = run_files(name, inputs, values, out, show)
    print(result["summary"])
    for note in result["notes"]:
        print(f"  - {note}")
    for metric, value in result["metrics"].items():
        print(f"{metric} = {value:.6g}")
    print(
        f"Wrote {listed(sorted(result['files'], key=lambda name: name.count('/')), 8)} into {out}"
    )
    return result
