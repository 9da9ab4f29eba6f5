"""Holds the REST API to its OpenAPI schema, with outside tools, on a server of its own.

    python -m venv TOOLS && TOOLS/bin/pip install schemathesis openapi-python-client
    python -m benchmarks.api_schema TOOLS [--examples N] [--seed N] [--paths REGEX]

A client that is generated from the schema uploads, trains and predicts. Then schemathesis sends
valid and invalid requests to every route. Its account is no administrator, so it can set no
webhook, and the server has no worker by then, so nothing that it queues starts.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.workbench import SETTINGS, report
from ml.crops import example as season
from ml.radar import example as wire
from tests.servers import MERCEK, PASSWORD, ROOT, Server

CHECKS = (
    *("not_a_server_error", "status_code_conformance", "content_type_conformance"),
    *("response_headers_conformance", "response_schema_conformance"),
)
# These compute for long in the request itself, or start a process.
LONG = r"^POST /api/v1/(examples/|rigs/\{id\}/start/)"


def generate_client(tools: Path, schema: Path) -> None:
    """Make `mercek_client` importable."""
    config = schema.with_name("client.json")
    as_bytes = dict.fromkeys(("image/jpeg", "image/png"), "application/octet-stream")
    config.write_text(json.dumps({"content_type_overrides": as_bytes, "post_hooks": []}))
    words: list[Any] = ["generate", "--path", schema, "--config", config, "--meta", "none"]
    words += ["--fail-on-warning", "--output-path", schema.with_name("mercek_client")]
    subprocess.run([tools / "openapi-python-client", *words], check=True)
    sys.path.insert(0, str(schema.parent))


def journey(server: Server, photos: Path) -> dict[str, str]:
    """Upload, train and predict through the generated client, and give the ids of what it made."""
    package, m, types = (
        importlib.import_module(f"mercek_client{part}") for part in ("", ".models", ".types")
    )
    client = package.AuthenticatedClient(server.url, server.token, raise_on_unexpected_status=True)

    def call(name: str, *args: Any, **kwargs: Any) -> Any:
        endpoint = importlib.import_module(f"mercek_client.api.{name.partition('_')[0]}.{name}")
        answer = endpoint.sync(*args, client=client, **kwargs)
        assert not isinstance(answer, m.Error), answer
        return answer

    project = call("projects_create", body=m.ProjectRequest(name="Greenhouse"))
    dataset = call("datasets_create", body=m.DatasetRequest(project=project.id, name="Season"))
    for path in sorted(photos.rglob("*.*")):
        name, size = path.relative_to(photos).as_posix(), path.stat().st_size
        upload = call("uploads_create", body=m.UploadRequest(dataset.id, name, size))
        with path.open("rb") as file:
            call("uploads_parts_create", upload.id, body=types.File(file), offset=0)
    assert call("datasets_wait_retrieve", dataset.id, timeout=600).ready

    body = m.SubmissionRequest(
        m.SubmissionRequestOperation("crops.train"),
        dataset=dataset.id,
        params=m.CropsTrain.from_dict(SETTINGS),
    )
    first, again = (call("runs_create", body=body, idempotency_key="once") for _ in range(2))
    assert first.id == again.id
    run = call("runs_wait_retrieve", first.id, timeout=600)
    assert run.state == "succeeded", run.error
    photo = min(photos.rglob("*.jpg"))

    def predict() -> str:
        with photo.open("rb") as file:
            body = m.FileWithSidesRequest([types.File(file, photo.name)])
            return call("models_predict_create", run.model, body=body).summary

    print(run.summary, report("predict, first", predict), sep="\n")
    report("predict, warm", predict, 9)
    made = {"project": project, "dataset": dataset, "run": run, "upload": upload}
    others = {"model": run.model, "experiment": run.experiment}
    return {kind: str(pk) for kind, pk in ({k: row.id for k, row in made.items()} | others).items()}


def furnish(server: Server, ids: dict[str, str], folder: Path) -> dict[str, Any]:
    """Add something of every other kind, and say which id goes where."""
    wire.generate(folder)
    for path in folder.iterdir():
        server.upload({"id": ids["dataset"]}, path.name, path)
    server.get(f"datasets/{ids['dataset']}/wait/")
    photo, line, scene = (
        server.get("items/", kind=kind)["results"][0] for kind in ("image", "radar", "scene")
    )
    restoring = {"operation": "restoration.restore", "params": {"method": "median"}}
    restored = server.post("runs/", dataset=ids["dataset"], items=[photo["id"]], **restoring)
    server.get(f"runs/{restored['id']}/wait/")
    once = {"dataset": ids["dataset"], "items": [photo["id"]], "operation": "restoration.restore"}
    sweep = server.post("sweeps/", **once, params={"method": "median"}, vary={"strength": [0.5, 1]})
    server.get(f"sweeps/{sweep['id']}/wait/")
    rows = {
        **dict.fromkeys(("items", "sheets", "pictures"), photo),
        "radargrams": line,
        "scenes": scene,
        "restorations": restored,
        "picks": server.post("picks/", item=line["id"], position=0.3, time_ns=2),
        "rigs": server.post("rigs/", project=ids["project"], name="Gate", simulated=False),
        "members": server.post("members/", project=ids["project"], user="ada", role="viewer"),
        "tokens": server.post("tokens/", name="Spare"),
        "sweeps": sweep,
    }
    paths = {f"{kind}s": pk for kind, pk in ids.items()} | {k: v["id"] for k, v in rows.items()}
    paths |= dict.fromkeys(("regions", "stations"), ids["dataset"])
    parts = {"sha256": photo["sha256"], "level": 0, "column": 0, "row": 0, "side": "before"}
    return {"paths": paths, "parts": parts | {"number": 1}, "fields": ids | {"item": line["id"]}}


def fuzzer(
    server: Server, schema: Path, known: dict[str, Any], args: argparse.Namespace
) -> Callable[[str], int]:
    """Runs schemathesis, but for the routes that an expression matches as "METHOD PATH"."""
    words: list[Any] = [args.tools / "bin" / "schemathesis", "run", schema, "--url", server.url]
    words += ["--header", f"Authorization: Bearer {server.token}", "--checks", ",".join(CHECKS)]
    words += ["--phases", args.phases, "--max-examples", args.examples, "--seed", args.seed]
    words += ["--include-path-regex", args.paths, "--no-shrink"]
    words += ["--suppress-health-check", "all", "--warnings", "off", "--max-redirects", 0]
    words += ["--request-timeout", 120, "--generation-database", "none", "--continue-on-failure"]
    env = os.environ | {"PYTHONPATH": str(ROOT), "KNOWN_IDS": json.dumps(known)}
    env["SCHEMATHESIS_HOOKS"] = "benchmarks.api_schema_hooks"
    words = [*map(str, words), "--exclude-name-regex"]
    return lambda left_out: subprocess.call([*words, left_out], cwd=schema.parent, env=env)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=lambda text: Path(text).absolute())
    parser.add_argument("--examples", type=int, default=10, help="for each route and method")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--phases", default="fuzzing", help="coverage sends many more requests")
    parser.add_argument("--paths", default="^/api/", help="fuzz only these")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        schema, photos, lines = (folder / part for part in ("schema.json", "photos", "lines"))
        photos.mkdir()
        lines.mkdir()
        season.generate(photos)
        with Server(folder, HF_HUB_OFFLINE="1") as server:
            server.sign_up().post("users/", username="bob", password=PASSWORD)
            made = subprocess.check_output([*MERCEK, "token", "bob"], env=server.env, text=True)
            server.token = made.strip()
            server.api.headers["Authorization"] = f"Bearer {server.token}"
            schema.write_text(json.dumps(server.get(f"{server.url}/api/schema/", format="json")))
            generate_client(args.tools / "bin", schema)
            known = furnish(server, journey(server, photos), lines)
        server.command += ("--no-worker",)
        with server:
            fuzz = fuzzer(server, schema, known, args)
            # Deleting comes last, as it takes away what the other requests are aimed at.
            failed = fuzz(f"^DELETE|{LONG}") | fuzz("^(GET|POST|PUT|PATCH)")
        print(log := server.log.read_text())
    return int(bool(failed) or "Traceback" in log)


if __name__ == "__main__":
    sys.exit(main())
