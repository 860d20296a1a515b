"""`facegate install`, `upgrade` and `uninstall`: look after the program on a Pi.

These are hand-written, since `install.sh` runs them on a Python that has no libraries yet.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from facegate.errors import FacegateError
from facegate.install import deploy, first_run, otp
from facegate.install.system import SETTINGS, STATE, TargetSystem


def install_command(parser: argparse.ArgumentParser) -> None:
    _declare(parser, _install)
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="SOURCE",
        help="a checkout, a wheel, or, with no network, a folder of wheels",
    )
    first = parser.add_mutually_exclusive_group().add_argument
    first("--bundle", type=Path, metavar="FILE", help="start with this bundle, not the default one")
    first(
        "--bare",
        action="store_true",
        help="make no bundle, and start no console, as for a hub's door",
    )
    parser.add_argument(
        "--files-only", action="store_true", help="write the units, rules and boot settings only"
    )
    parser.add_argument(
        "--program-key",
        action=argparse.BooleanOptionalAction,
        help="whether to bind the vault to a key in the Pi's chip, whose programming is permanent "
        "(default: ask)",
    )


def upgrade_command(parser: argparse.ArgumentParser) -> None:
    _declare(parser, _upgrade)
    parser.add_argument("wheels", type=Path, help="a folder of wheels, or one wheel")


def uninstall_command(parser: argparse.ArgumentParser) -> None:
    _declare(parser, _uninstall)
    parser.add_argument(
        "--purge", action="store_true", help="also erase people, keys, log and settings; asks first"
    )


def _declare(parser: argparse.ArgumentParser, run: Callable[[argparse.Namespace], int]) -> None:
    meaning = "act on the system mounted there; a folder with no system gets only the files"
    parser.add_argument("--root", type=Path, default=Path("/"), metavar="DIR", help=meaning)
    parser.set_defaults(run=run)


def _install(args: argparse.Namespace) -> int:
    system = TargetSystem(args.root)
    if args.program_key and (args.files_only or not system.live):
        raise FacegateError(
            "the key is in the Pi's chip", "run --program-key there, without --root or --files-only"
        )
    if args.files_only or not system.has_os:
        _write_files(system)
        return 0
    if args.bundle and not first_run.is_due(system):
        raise FacegateError("this Pi is set up already", "use `facegate bundle install`")
    deploy.install(system, args.source)
    print("Installed.")
    with system.exclusive():
        otp.bind(system, args.program_key, _confirm_key if sys.stdin.isatty() else None)
        if first_run.is_due(system) and not args.bare:
            first_run.run(system, args.bundle)
    return 0


def _confirm_key() -> bool:
    import termios

    # An Enter that was pressed during the install is no answer.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    while True:
        try:
            answer = input("Program the key? [Y/n] ").strip().lower()
        except EOFError:
            raise FacegateError("there was no answer, so nothing was programmed") from None
        if answer in ("", "y", "yes", "n", "no"):
            return not answer.startswith("n")


def _write_files(system: TargetSystem) -> None:
    try:
        from facegate.install import system_files
    except ImportError as error:
        raise FacegateError(
            f"{system.root} holds no system, and this Python lacks {error.name}",
            "mount an image there, or run an installed `facegate install` to see the files alone",
        ) from None

    if system.live:
        system.check()
    system_files.write(system)
    if not system.has_os:
        print(f"{system.root} holds no system, so it has no user and no virtual environment.")


def _upgrade(args: argparse.Namespace) -> int:
    deploy.upgrade(TargetSystem(args.root), args.wheels)
    return 0


def _uninstall(args: argparse.Namespace) -> int:
    system = TargetSystem(args.root)
    kept = f"{system.path(STATE)} and {system.path(SETTINGS)}"
    question = f'This erases every person, key and log entry, in {kept}.\nType "erase" to go on: '
    if args.purge and _ask(question).strip() != "erase":
        raise FacegateError("that was not confirmed, so nothing has changed")
    deploy.uninstall(system, purge=args.purge)
    print("Uninstalled." if args.purge else f"Uninstalled. {kept} are kept.")
    return 0


def _ask(question: str) -> str:
    try:
        return input(question)
    except EOFError:
        return ""
