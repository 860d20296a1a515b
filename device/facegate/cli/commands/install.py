"""`facegate install`, `upgrade` and `uninstall`: look after the program on a Pi."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.cli.dispatch import Commands
from facegate.errors import FacegateError

if TYPE_CHECKING:
    from facegate.install.system import TargetSystem

_NEXT = """\
Next:
  1. Describe the wiring in /etc/facegate/door.toml, and run `sudo facegate install` again.
  2. sudo facegate init site.fgm
  3. sudo reboot
  4. sudo facegate doctor"""


def register(commands: Commands) -> None:
    parsers = {}
    for name, run, summary in (
        ("install", _install, "set up a Raspberry Pi as a door; safe to run again"),
        ("upgrade", _upgrade, "move to a new release offline, and back if it is unhealthy"),
        ("uninstall", _uninstall, "remove the program, keeping people and settings"),
    ):
        parsers[name] = commands.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(run=run)
        parsers[name].add_argument(
            "--root",
            type=Path,
            default=Path("/"),
            metavar="DIR",
            help="act on the system mounted there; a folder with no system gets only the files",
        )
    parsers["install"].add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="SOURCE",
        help="a checkout, a wheel, or, with no network, a folder of wheels",
    )
    parsers["install"].add_argument(
        "--files-only", action="store_true", help="write the units, rules and boot settings only"
    )
    parsers["install"].add_argument(
        "--program-key",
        action=argparse.BooleanOptionalAction,
        help="whether to bind the vault to a key in the Pi's chip, whose programming is permanent "
        "(default: ask)",
    )
    parsers["upgrade"].add_argument("wheels", type=Path, help="a folder of wheels, or one wheel")
    parsers["uninstall"].add_argument(
        "--purge", action="store_true", help="also erase people, keys, log and settings; asks first"
    )


def _install(args: argparse.Namespace) -> int:
    from facegate.install import deploy, otp
    from facegate.install.system import STATE

    system = _system(args)
    if args.program_key and (args.files_only or not system.live):
        raise FacegateError(
            "the key is in the Pi's chip", "run --program-key there, without --root or --files-only"
        )
    if args.files_only or not system.has_os:
        _write_files(system)
        return 0
    deploy.install(system, args.source)
    print("Installed.")
    with system.exclusive():
        otp.bind(system, args.program_key, _confirm_key if sys.stdin.isatty() else None)
    if not any(system.path(STATE).iterdir()):
        print(_NEXT)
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


def _write_files(system: "TargetSystem") -> None:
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
    from facegate.install import deploy

    deploy.upgrade(_system(args), args.wheels)
    return 0


def _uninstall(args: argparse.Namespace) -> int:
    from facegate.install import deploy
    from facegate.install.system import SETTINGS, STATE

    system = _system(args)
    kept = f"{system.path(STATE)} and {system.path(SETTINGS)}"
    question = f'This erases every person, key and log entry, in {kept}.\nType "erase" to go on: '
    if args.purge and _ask(question).strip() != "erase":
        raise FacegateError("that was not confirmed, so nothing has changed")
    deploy.uninstall(system, purge=args.purge)
    print("Uninstalled." if args.purge else f"Uninstalled. {kept} are kept.")
    return 0


def _system(args: argparse.Namespace) -> "TargetSystem":
    from facegate.install.system import TargetSystem

    return TargetSystem(args.root)


def _ask(question: str) -> str:
    try:
        return input(question)
    except EOFError:
        return ""
