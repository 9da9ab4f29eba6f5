"""The `mercek` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from mercek.arguments import command_line
from ml.core.errors import InputError
from ml.core.room import full_disk_message, is_disk_full
from webapp.storage.faults import StorageFault


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console that cannot show ı must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Python's last collections would take a fifth of a short run
    parser = command_line()
    args, rest = parser.parse_known_args(argv)
    # argparse cannot take inputs that follow an option, and people do type them there.
    if rest and (
        args.command not in ("run", "reproduce") or any(word.startswith("-") for word in rest)
    ):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.inputs = [*getattr(args, "inputs", []), *rest]
    if getattr(args, "data", None):
        os.environ["MERCEK_DATA"] = args.data
    try:
        return _COMMANDS[args.command](args) or 0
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


def _upkeep() -> Any:
    set_up_django()
    from mercek import upkeep

    return upkeep


def _backup() -> Any:
    set_up_django()
    from mercek import backup

    return backup


def _sharing() -> Any:
    set_up_django()
    from mercek import sharing
    from webapp.backup.migrating import migrate

    migrate()
    return sharing


def _worker(args: argparse.Namespace) -> None:
    set_up_django()
    from mercek.worker import work

    work(args)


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


_COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "serve": _serve,
    "worker": _worker,
    "run": _run,
    "reproduce": _reproduce,
    "compare": _compare,
    "token": _token,
    "rig": _rig,
    "doctor": _doctor,
    "setup-link": lambda args: _upkeep().print_setup_link(),
    "adopt": lambda args: _upkeep().adopt(),
    "status": lambda args: _upkeep().print_status(args.json),
    "backup": lambda args: _backup().back_up(args.file),
    "restore": lambda args: _backup().restore(args.file),
    "verify": lambda args: _backup().verify(args.file),
    "password": lambda args: _sharing().change_password(args.user),
    "export": lambda args: _sharing().export_project(args.project, args.file),
    "import": lambda args: _sharing().import_project(args.file, args.owner),
}
