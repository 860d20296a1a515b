"""What both command-line programs share: running a command and reporting its errors."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import TypeAlias

from facegate.errors import FacegateError
from facegate.version import VERSION

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_FAILED = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def dispatch(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Run the command that `argv` names. Its parser has set `run`, which gives the exit status."""
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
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
