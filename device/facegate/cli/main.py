"""Entry point of `facegate`."""

import argparse
import ctypes
import gc
import os
from collections.abc import Sequence
from pathlib import Path

from facegate.cli import commands
from facegate.cli.dispatch import dispatch
from facegate.state_folder import default_state

_GROUPS = {
    "setting up": "init install upgrade uninstall reader bundle",
    "people": "enrol invitation verify compare people visitors groups schedules settings",
    "running a door": "run door console token kiosk fleet alerts",
    "records and keys": "log backup restore damage key",
    "checking and measuring": "doctor simulate bench trial",
}


def main(argv: Sequence[str] | None = None) -> int:
    # The device's matrices are small: a BLAS thread pool would only cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(
        prog="facegate", description="Face verification for doors and offline kiosks."
    )
    parser.add_argument(
        "--state",
        type=Path,
        default=default_state(),
        metavar="DIR",
        help="the folder of people, keys and the log (default: %(default)s)",
    )
    return dispatch(parser, commands, argv, _GROUPS)


def program() -> int:
    """`main` as a whole process. Most commands are short, and would spend a tenth of their time
    searching freshly imported modules for garbage, at the start and again on the way out."""
    gc.set_threshold(50_000)
    _fix_exit_status(2)  # OpenBLAS, out of memory, calls exit(1), which would mean "no match".
    try:
        status = main()
    except SystemExit as stop:  # From argparse.
        status = int(stop.code or 0)
    _fix_exit_status(status)
    gc.freeze()
    return status


def _fix_exit_status(status: int) -> None:
    """End with this status however C's `exit` is called. The latest call wins."""
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc["_exit"], ctypes.c_void_p(status), None)
