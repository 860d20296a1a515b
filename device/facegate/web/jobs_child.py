"""The child process of `jobs`: takes one order on standard input, carries it out, and exits.

Each job takes the roster first, imports what it needs, and returns plain values.
"""

import io
import os
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from facegate.admin import log as audit_export
from facegate.admin.people_csv import export_people
from facegate.errors import FacegateError
from facegate.people import Details, Roster
from facegate.vault import LogFilter
from facegate.web.auth.credentials import WebError

if TYPE_CHECKING:
    from facegate.daemon.ipc.control_messages import Gathered

_NICENESS = 10  # The door's vision process comes first.


def enrol(
    roster: Roster,
    *,
    person_id: str,
    source: "Gathered | Sequence[tuple[str, bytes]]",
    add: bool,
    details: Details,
    allow_duplicate: bool,
    actor: str,
) -> list[str]:
    """Enrol from the camera's samples or from (name, file) pairs. Says which were left out."""
    from facegate.people.enrolment import Enroller, PhotoSamples, sample_photos

    enroller = Enroller(roster)
    if isinstance(source, Sequence):
        shots = sample_photos(enroller.verifier, source, to_enrol=True)
    elif source.bundle == enroller.verifier.bundle.id:
        shots = PhotoSamples([enroller.verifier.restore_sample(data) for data in source.samples])
    else:
        raise WebError("the bundle was replaced during this enrolment", "enrol again")
    enroller.enrol(
        person_id,
        shots.samples,
        labels=shots.labels,
        mode="add" if add else "replace",
        details=details,
        allow_duplicate=allow_duplicate,
        actor=actor,
    )
    return [str(error) for error in shots.skipped]


def import_sheet(roster: Roster, *, sheet: bytes, **options: Any) -> dict[str, Any]:
    """The import's report, or its `problems` by line."""
    from facegate.admin.people_import import SheetError, import_people

    try:
        return asdict(import_people(roster, sheet, **options))
    except SheetError as error:
        return {"problems": error.problems}


def change_bundle(
    roster: Roster, *, data: bytes | None, re_enrol: bool, actor: str
) -> tuple[int, int]:
    """Install a bundle, or with none roll back. Only root may trust a new signer."""
    from facegate.admin.bundles import install, rollback
    from facegate.matching.bundle import Bundle

    if data is None:
        rebuilt, deleted = rollback(roster, actor=actor, re_enrol=re_enrol)
    else:
        bundle = Bundle.parse(data, name="this file")
        rebuilt, deleted = install(roster, bundle, actor=actor, re_enrol=re_enrol)
    return rebuilt, deleted


def back_up(roster: Roster, *, path: Path, passphrase: str, actor: str) -> None:
    from facegate.admin import backup

    backup.back_up(roster, path, passphrase, actor=actor)


def verify_log(roster: Roster) -> int:
    return roster.vault.verify_log()


def write_people(roster: Roster, *, actor: str) -> None:
    with _download() as stream:
        export_people(roster, stream, actor=actor)


def write_log(roster: Roster, *, only: LogFilter) -> None:
    with _download() as stream:
        audit_export.write_csv(stream, audit_export.lines(roster, roster.vault.log.entries(only)))


def _download() -> TextIO:
    """Text for the browser. Excel takes a CSV file for UTF-8 only with a byte-order mark."""
    return io.TextIOWrapper(io.BufferedWriter(_Parent(), 2**16), "utf-8-sig", newline="")


class _Parent(io.RawIOBase):
    """Standard output, as it was before libraries could print to it."""

    descriptor = -1

    @classmethod
    def tell_of(cls, kind: str, value: object) -> None:
        with os.fdopen(cls.descriptor, "wb", closefd=False) as pipe:
            pickle.dump((kind, value), pipe)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.tell_of("chunk", bytes(data))
        return len(data)


def main() -> None:
    os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C at the console reaches us too.
    _Parent.descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    state, name, arguments = pickle.load(sys.stdin.buffer)
    job: Callable[..., object] = globals()[name]
    try:
        with Roster.open(state) as roster:
            result = job(roster, **arguments)
    except (FacegateError, OSError) as error:
        _Parent.tell_of("failed", str(error))
    else:
        _Parent.tell_of("done", result)


if __name__ == "__main__":
    main()
