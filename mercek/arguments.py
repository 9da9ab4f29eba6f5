"""What the `mercek` command takes, and its help."""

import argparse
from pathlib import Path
from typing import Any


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mercek", description="A workbench for field imaging.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--data", metavar="DIR", help="the data folder (default: $MERCEK_DATA)")

    serve = commands.add_parser("serve", parents=[data], help="start the web server and a worker")
    serve.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    serve.add_argument("--no-worker", action="store_true", help="leave the jobs to `mercek worker`")

    worker = commands.add_parser("worker", parents=[data], help="start a worker alone")
    _add_worker_options(worker)

    run = commands.add_parser("run", add_help=False, help="run an operation on local files")
    run.add_argument("operation", metavar="OPERATION", nargs="?")
    _add_run_options(run)
    _add_sweep_options(run)
    run.add_argument("-h", "--help", action="store_true", help="list operations, or parameters")
    run.set_defaults(parser=run)

    reproduce = commands.add_parser("reproduce", help="run a study's paper beside its default")
    reproduce.add_argument("study", metavar="STUDY", help="such as crops, wires or maps")
    _add_run_options(reproduce)

    compare = commands.add_parser("compare", help="say whether one run is really better")
    compare.add_argument("folders", metavar="DIR", nargs="+", help="run folders, or their parent")
    compare.add_argument(
        "--items", metavar="N", type=int, default=10, help="disagreements to list (default: 10)"
    )
    compare.add_argument("--json", action="store_true", help="print it for a program")

    token = commands.add_parser("token", parents=[data], help="print a new API token")
    token.add_argument("user", metavar="USER")
    token.add_argument("--name", default="command line", help="what the account page calls it")
    limit = token.add_mutually_exclusive_group()
    limit.add_argument("--read-only", action="store_true", help="it reads and predicts, no more")
    limit.add_argument("--upload-to", metavar="DATASET", help="it only uploads, into this id")

    _add_sharing_commands(commands, data)
    _add_upkeep_commands(commands, data)
    _add_backup_commands(commands, data)

    rig = commands.add_parser("rig", parents=[data], help="run a tracker beside its hardware")
    _add_rig_options(rig)

    commands.add_parser("doctor", parents=[data], help="check this installation")
    return parser


def _add_upkeep_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    commands.add_parser("setup-link", parents=[data], help="print the first-start link")

    commands.add_parser("adopt", parents=[data], help="take on a new secret key or store")

    status = commands.add_parser("status", parents=[data], help="show workers, queue and disk")
    status.add_argument("--json", action="store_true", help="print it for a program")


def _add_backup_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    backup = commands.add_parser("backup", parents=[data], help="write everything into one file")
    backup.add_argument("file", metavar="FILE", type=Path, help="such as mercek.backup")

    restore = commands.add_parser("restore", parents=[data], help="fill an empty installation")
    restore.add_argument("file", metavar="FILE", type=Path, help="what `mercek backup` wrote")

    verify = commands.add_parser("verify", parents=[data], help="check every stored file's hash")
    verify.add_argument("file", metavar="FILE", type=Path, nargs="?", help="or check this backup")


def _add_sharing_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    password = commands.add_parser("password", parents=[data], help="set a lost password anew")
    password.add_argument("user", metavar="USER")

    export = commands.add_parser("export", parents=[data], help="write a project as one archive")
    export.add_argument("project", metavar="PROJECT", help="its name or id")
    export.add_argument("file", metavar="FILE", type=Path, help="such as field.mercek.zip")

    bring = commands.add_parser("import", parents=[data], help="make a project of an archive")
    bring.add_argument("file", metavar="FILE", type=Path)
    bring.add_argument("--owner", metavar="USER", help="default: the only administrator")


def _add_run_options(run: argparse.ArgumentParser) -> None:
    run.add_argument("inputs", metavar="INPUT", nargs="*", help="files, folders or zips")
    run.add_argument(
        "--set", metavar="KEY=VALUE", nargs="+", action="extend", default=[], help="parameters"
    )
    run.add_argument("--out", metavar="DIR", help="the folder for the results")


def _add_sweep_options(run: argparse.ArgumentParser) -> None:
    add = run.add_argument_group("sweeps").add_argument
    add(
        "--sweep",
        metavar="KEY=VALUES",
        nargs="+",
        action="extend",
        default=[],
        help="run each of a,b,c or of LOW..HIGH[:COUNT][:log], into its own sub-folder",
    )
    add("--repeats", metavar="N", type=int, default=1, help="runs of each, with the next seeds")
    add("--samples", metavar="N", type=int, default=0, help="draw N at random, not the whole grid")
    add("--sample-seed", metavar="N", type=int, default=0, help="decides which are drawn")
    add("--metric", metavar="NAME", default="", help="ranks them (default: the runs' first)")


def _add_worker_options(worker: argparse.ArgumentParser) -> None:
    add = worker.add_argument
    add("--jobs", metavar="N", type=int, help="runs at once (default: one for 4 cores, at least 2)")
    add("--threads", metavar="N", type=int, help="for each job (default: its share of the cores)")
    add(
        "--only",
        metavar="PATTERN",
        nargs="+",
        action="extend",
        default=[],
        help="take only these studies or operations, such as radar or '*.train'",
    )
    add("--gpu", metavar="N", type=int, help="use this GPU alone; the first is 0")


def _add_rig_options(rig: argparse.ArgumentParser) -> None:
    rig.description = "Runs a camera and a mount, both simulated by default, and dials the server."
    add = rig.add_argument
    add("--server", metavar="URL", required=True, help="such as http://192.168.1.20:8000")
    add(
        "--token-file",
        metavar="FILE",
        type=Path,
        help="holds the token (default: $MERCEK_RIG_TOKEN)",
    )
    add("--token", help="the token itself, which this machine's other users can then see")
    add("--wait", action="store_true", help="keep dialling if the server is not up yet")
    add("--camera", metavar="SOURCE", help="a USB camera's number, an rtsp:// address or a video")
    add("--mount", choices=["simulated", "uno", "grbl"], default="simulated")
    add("--port", help="the mount's serial port, such as /dev/ttyACM0 or COM3")
    add("--world", metavar="VIDEO", type=Path, help="a video for the simulated camera to pan over")
    add("--detector", choices=["auto", "ssd", "motion", "onnx"], default="auto")
    add("--model", metavar="FILE", type=Path, help="an ONNX detector: NanoDet or FastestDet")
    add("--threads", metavar="N", type=int, default=1, help="for the detector (default: 1)")
    add(
        "--set",
        metavar="KEY=VALUE",
        nargs="+",
        action="extend",
        default=[],
        help="the camera's and the mount's settings, such as width=1280 microsteps=16",
    )
