"""The `mercek` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml.core.errors import InputError
from ml.core.room import full_disk_message, is_disk_full
from webapp.storage.faults import StorageFault


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that cannot show ı must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Python's last collections would take a fifth of a short run
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    # argparse cannot take inputs that follow an option, and people do type them there.
    if rest and (
        args.command not in (_run, _reproduce) or any(word.startswith("-") for word in rest)
    ):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.inputs = [*getattr(args, "inputs", []), *rest]
    if getattr(args, "data", None):
        os.environ["MERCEK_DATA"] = args.data
    try:
        return args.command(args) or 0
    except InputError as error:
        print(f"mercek: {error}", file=sys.stderr)
        return 2
    except Exception as error:
        if not (isinstance(error, StorageFault) or is_disk_full(error)):
            raise
        said = error if isinstance(error, StorageFault) else full_disk_message(error)
        print(f"mercek: {said}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mercek", description="A workbench for field imaging.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    data = argparse.ArgumentParser(add_help=False)
    data.add_argument("--data", metavar="DIR", help="the data folder (default: $MERCEK_DATA)")

    serve = commands.add_parser("serve", parents=[data], help="start the web server and a worker")
    serve.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    serve.add_argument("--no-worker", action="store_true", help="leave the jobs to `mercek worker`")
    serve.set_defaults(command=_serve)

    worker = commands.add_parser("worker", parents=[data], help="start a worker alone")
    _add_worker_options(worker)
    worker.set_defaults(command=_worker)

    run = commands.add_parser("run", add_help=False, help="run an operation on local files")
    run.add_argument("operation", metavar="OPERATION", nargs="?")
    _add_run_options(run)
    _add_sweep_options(run)
    run.add_argument("-h", "--help", action="store_true", help="list operations, or parameters")
    run.set_defaults(command=_run, parser=run)

    reproduce = commands.add_parser("reproduce", help="run a study's paper beside its default")
    reproduce.add_argument("study", metavar="STUDY", help="such as crops, wires or maps")
    _add_run_options(reproduce)
    reproduce.set_defaults(command=_reproduce)

    compare = commands.add_parser("compare", help="say whether one run is really better")
    compare.add_argument("folders", metavar="DIR", nargs="+", help="run folders, or their parent")
    compare.add_argument(
        "--items", metavar="N", type=int, default=10, help="disagreements to list (default: 10)"
    )
    compare.add_argument("--json", action="store_true", help="print it for a program")
    compare.set_defaults(command=_compare)

    token = commands.add_parser("token", parents=[data], help="print a new API token")
    token.add_argument("user", metavar="USER")
    token.add_argument("--name", default="command line", help="what the account page calls it")
    limit = token.add_mutually_exclusive_group()
    limit.add_argument("--read-only", action="store_true", help="it reads and predicts, no more")
    limit.add_argument("--upload-to", metavar="DATASET", help="it only uploads, into this id")
    token.set_defaults(command=_token)

    _add_sharing_commands(commands, data)
    _add_upkeep_commands(commands, data)
    _add_backup_commands(commands, data)

    rig = commands.add_parser("rig", parents=[data], help="run a tracker beside its hardware")
    _add_rig_options(rig)
    rig.set_defaults(command=_rig)

    doctor = commands.add_parser("doctor", parents=[data], help="check this installation")
    doctor.set_defaults(command=_doctor)
    return parser


def _add_upkeep_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    link = commands.add_parser("setup-link", parents=[data], help="print the first-start link")
    link.set_defaults(command=lambda args: _upkeep().print_setup_link())

    adopt = commands.add_parser("adopt", parents=[data], help="take on a new secret key or store")
    adopt.set_defaults(command=lambda args: _upkeep().adopt())

    status = commands.add_parser("status", parents=[data], help="show workers, queue and disk")
    status.add_argument("--json", action="store_true", help="print it for a program")
    status.set_defaults(command=lambda args: _upkeep().print_status(args.json))


def _upkeep() -> Any:
    set_up_django()
    from mercek import upkeep

    return upkeep


def _add_backup_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    backup = commands.add_parser("backup", parents=[data], help="write everything into one file")
    backup.add_argument("file", metavar="FILE", type=Path, help="such as mercek.backup")
    backup.set_defaults(command=lambda args: _backup().back_up(args.file))

    restore = commands.add_parser("restore", parents=[data], help="fill an empty installation")
    restore.add_argument("file", metavar="FILE", type=Path, help="what `mercek backup` wrote")
    restore.set_defaults(command=lambda args: _backup().restore(args.file))

    verify = commands.add_parser("verify", parents=[data], help="check every stored file's hash")
    verify.add_argument("file", metavar="FILE", type=Path, nargs="?", help="or check this backup")
    verify.set_defaults(command=lambda args: _backup().verify(args.file))


def _backup() -> Any:
    set_up_django()
    from mercek import backup

    return backup


def _add_sharing_commands(commands: Any, data: argparse.ArgumentParser) -> None:
    password = commands.add_parser("password", parents=[data], help="set a lost password anew")
    password.add_argument("user", metavar="USER")
    password.set_defaults(command=lambda args: _sharing().change_password(args.user))

    export = commands.add_parser("export", parents=[data], help="write a project as one archive")
    export.add_argument("project", metavar="PROJECT", help="its name or id")
    export.add_argument("file", metavar="FILE", type=Path, help="such as field.mercek.zip")
    export.set_defaults(command=lambda args: _sharing().export_project(args.project, args.file))

    bring = commands.add_parser("import", parents=[data], help="make a project of an archive")
    bring.add_argument("file", metavar="FILE", type=Path)
    bring.add_argument("--owner", metavar="USER", help="default: the only administrator")
    bring.set_defaults(command=lambda args: _sharing().import_project(args.file, args.owner))


def _sharing() -> Any:
    set_up_django()
    from mercek import sharing
    from webapp.backup.migrating import migrate

    migrate()
    return sharing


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


def _worker(args: argparse.Namespace) -> None:
    set_up_django()
    from mercek.worker import work

    work(args)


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


def _rig(args: argparse.Namespace) -> None:
    from mercek.rig import start

    start(args)


def _run(args: argparse.Namespace) -> None:
    from mercek import terminal
    from ml.core.catalogue import find_operation

    if args.help or not args.operation:
        print(args.parser.format_help(), terminal.describe(args.operation), sep="\n")
        return
    operation = find_operation(args.operation)
    values, vary = _settings(args, "set"), _settings(args, "sweep")
    if twice := values.keys() & vary.keys():
        raise InputError(f"{min(twice)} is given to both --set and --sweep. Choose one.")
    methods = values.get("method", "").strip().lower()
    if operation.methods and (methods == "all" or "," in methods):
        vary = {"method": values.pop("method"), **vary}
    if vary or args.repeats != 1 or args.samples or args.metric:
        from mercek.sweeps import sweep
        from ml.core.sweep import expand

        plan = expand(operation, values, vary, args.repeats, args.samples, args.sample_seed)
        sweep(plan, args.inputs, _out(args), args.metric)
    else:
        terminal.run(args.operation, args.inputs, values, _out(args))


def _reproduce(args: argparse.Namespace) -> None:
    from mercek.sweeps import reproduce

    values = _settings(args, "set")
    reproduce(args.study, args.inputs, values, _out(args))


def _out(args: argparse.Namespace) -> str:
    if not args.out:
        raise InputError("Name a folder for the results, with --out DIR.")
    return args.out


def _settings(args: argparse.Namespace, option: str) -> dict[str, str]:
    """The option's KEY=VALUE words. An input that follows them is put with the other inputs."""
    values: dict[str, str] = {}
    for word in getattr(args, option):
        key, equals, value = word.partition("=")
        if equals and option == "sweep" and key.strip() in values:
            raise InputError(f"--sweep has {key} twice. Give its values as one list: {key}=a,b.")
        if equals:
            values[key.strip()] = value
        elif os.path.exists(word):  # noqa: PTH110
            args.inputs.append(word)
        else:
            raise InputError(f"--{option} takes KEY=VALUE, not {word!r}.")
    return values


def _compare(args: argparse.Namespace) -> None:
    from mercek.comparing import compare

    compare(args.folders, args.items, args.json)


def set_up_django() -> None:
    import django

    from webapp.jobs import loading

    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    try:
        with loading.for_good():
            django.setup()
    except OSError as error:
        raise InputError(f"Cannot use the data folder: {error}. Name one with --data.") from error


def _serve(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 2**16:
        raise InputError(f"--port is from 0 to 65535, not {args.port}.")
    set_up_django()
    from webapp.serving import serve

    serve(args.host, args.port, with_worker=not args.no_worker)


def _token(args: argparse.Namespace) -> None:
    user = _sharing().active_user(args.user)
    from django.core.exceptions import PermissionDenied
    from django.http import Http404

    from webapp.accounts import access, tokens
    from webapp.accounts.models import Role, Scope
    from webapp.datasets.models import Dataset

    scope, dataset = Scope.READ if args.read_only else Scope.ALL, None
    if args.upload_to is not None:
        try:
            scope, dataset = Scope.UPLOAD, access.fetch(Dataset, user, args.upload_to, Role.EDITOR)
        except (Http404, PermissionDenied) as error:
            raise InputError(
                f"{args.upload_to!r} is not the id of a dataset that {user} may edit. "
                "The id ends the address of the dataset's page."
            ) from error
    print(tokens.issue(user, args.name, scope, dataset)[1])


def _doctor(args: argparse.Namespace) -> int:
    set_up_django()
    from mercek.doctor import examine

    return 0 if examine() else 1
