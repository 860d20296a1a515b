"""What both command-line programs share: finding the commands and reporting errors."""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import TypeAlias

from facegate.errors import FacegateError
from facegate.version import VERSION

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_FAILED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def dispatch(
    parser: argparse.ArgumentParser,
    package: ModuleType,
    argv: Sequence[str] | None,
    groups: Mapping[str, str] | None = None,
) -> int:
    """Run the command that `argv` names, from the modules of `package`.

    `groups` gives each heading of `--help` its commands, separated by spaces.
    """
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}").register(commands)
    if groups:
        _group(parser, commands, groups)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names print whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = parser.parse_args(argv)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Otherwise the interpreter complains when it flushes the closed pipe on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except FacegateError as error:
        problem = str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        problem = f"{place}{error.strerror or error}"
    except MemoryError:
        problem = "there is not enough memory: close other programs, or use smaller files"
    except Exception as error:  # Python would exit with 1, which `verify` uses for "no match".
        import traceback

        traceback.print_exc()
        problem = f"stopped by {type(error).__name__}: if memory is not short, report this"
    else:
        return status
    print(f"{parser.prog}: {problem}", file=sys.stderr)
    return _FAILED


def _group(parser: argparse.ArgumentParser, commands: Commands, groups: Mapping[str, str]) -> None:
    """Move commands' lines of help under headings, for which argparse has no public means."""
    lines = {line.dest: line for line in commands._choices_actions}
    for title, names in groups.items():
        parser.add_argument_group(title)._group_actions.extend(map(lines.pop, names.split()))
    commands._choices_actions[:] = lines.values()
    commands.help = "one of those below, each with its own --help"
