"""Backups: a state folder and its settings, under a passphrase and free of the Pi's own keys."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from facegate import site_time
from facegate.files import write_atomic
from facegate.operations.operation import operation
from facegate.operations.recovery import settings_files
from facegate.operations.recovery.guard import Kept, keep_present
from facegate.operations.roles import OWNER
from facegate.records.backups import LAST_BACKUP, LastBackup
from facegate.records.door import bundle_needs
from facegate.records.faces.bundle_store import BUNDLE_FILE
from facegate.records.integrity import Damage
from facegate.records.pictures import PICTURES
from facegate.records.roster import Roster
from facegate.records.store import TEMPLATES
from facegate.vault import Lockout, Vault, VaultError, folder
from facegate.vault.archive import ArchiveKind, PublicKey, read_archive, write_archive
from facegate.vault.audit_log import Ends, Link
from facegate.vault.migrations import FIRST_FORMAT, latest_format
from facegate.vault.records import DAMAGED, Contents
from facegate.vault.vault import PEOPLE_FILE

T = TypeVar("T")

_ROWS = 500
_CHUNK = 4 * 2**20


class Summary(msgspec.Struct, tag="summary"):
    """A backup's first piece. `made` is a Unix time."""

    made: float
    people: int
    revision: int
    log_checkpoint: Link = msgspec.field(name="witness")
    log: Ends
    lockouts: dict[str, Lockout]
    format: int = FIRST_FORMAT  # That of the folder, whose records are copied as they are stored.
    files: list[settings_files.SettingsFile] = []
    left_out: list[str] = []  # Files of settings that could not be read.


class _RecordBatch(msgspec.Struct, tag="records"):
    space: str
    rows: list[tuple[int, str, Contents | None]]


class _Entries(msgspec.Struct, tag="entries"):
    rows: list[tuple[Any, ...]]


class _Chunk(msgspec.Struct, tag="chunk"):
    file: str
    data: bytes


_Piece = _RecordBatch | _Entries | _Chunk
_decode = msgspec.msgpack.Decoder(_Piece).decode


@operation("backup.create", OWNER, locked=False)
def back_up(roster: Roster, path: Path, secret: str | PublicKey, *, actor: str) -> Summary:
    """Write a backup of one moment. The door may keep running."""
    vault = roster.vault
    vault.audit("backup_started", actor=actor)

    @vault.log_database.transaction(write=False)
    def write() -> Summary:
        summary = Summary(
            site_time.now(),
            len(roster),
            vault.revision,
            vault.log_checkpoint,
            vault.log.ends(),
            vault.lockouts.all(),
            vault.format,
            *settings_files.collect(roster.state),
        )
        pieces = chain([summary], _pieces(roster))
        write_archive(path, _kind(summary.format), secret, map(msgspec.msgpack.encode, pieces))
        return summary

    summary = vault.run_long(write, write=False)
    with suppress(VaultError), vault.transaction():  # The backup stands, even if the card is full.
        LAST_BACKUP(roster).put(LastBackup(summary.made))
    vault.tidy()
    return summary


def summarise(path: Path, passphrase: str) -> Summary:
    with closing(read_archive(path, _kind(latest_format()), passphrase)) as pieces:
        return msgspec.msgpack.decode(next(pieces), type=Summary)


@operation("backup.read_settings", OWNER, locked=False)
def settings_in(roster: Roster, path: Path, passphrase: str, *, actor: str) -> dict[str, bytes]:
    """The backup's files of /etc/facegate, by name, once all of it has been found sound."""
    pieces = read_archive(path, _kind(latest_format()), passphrase)
    summary = msgspec.msgpack.decode(next(pieces), type=Summary)
    deque(pieces, maxlen=0)
    places = {Path(file.place): file.data for file in summary.files}
    return {at.name: data for at, data in places.items() if at.parent == Path("etc/facegate")}


def find_records(
    roster: Roster, path: Path, passphrase: str, wanted: Iterable[Damage]
) -> dict[Damage, Contents]:
    """Those of these records that a backup of this folder holds sound, at the same revision."""
    found, sought, key = {}, set(wanted), roster.vault.site_key
    pieces, ours = read_archive(path, _kind(latest_format()), passphrase), False
    for piece in map(_decode, islice(pieces, 1, None)):
        if isinstance(piece, _RecordBatch):
            for revision, name, contents in piece.rows:
                if contents and contents != DAMAGED:
                    ours |= (piece.space, name, contents.value) == ("secret", "log", key)
                    if (place := Damage(piece.space, name, revision)) in sought:
                        found[place] = contents
    if not ours:
        raise VaultError("that is a backup of another state folder", "use one of this folder")
    return found


@operation("backup.restore", locked=False)
def restore(path: Path, passphrase: str, state: Path, *, actor: str) -> Kept:
    """Make `state` what the backup holds, under new keys, less what has been taken away since.

    Nothing is replaced until the whole backup has been read and found sound. A machine that
    did not hold this site before also gets the files of settings.
    """
    site_time.follow(state)
    folder.make_private(state)
    hold = folder.hold(state, alone=True)
    try:
        folder.finish_replacement(state)
        stage = folder.make_stage(state)
        pieces = read_archive(path, _kind(latest_format()), passphrase)
        summary = msgspec.msgpack.decode(next(pieces), type=Summary)
        # The folder is rebuilt as it was, and then takes the same migration steps as any other.
        with Vault.create(stage, format=summary.format) as vault:
            _fill(vault, summary, map(_decode, pieces))
            restored = Roster(vault)
            kept = _guard(state, hold, restored, summary.made, actor)
            if restored.bundles.files():
                _require_usable(state, restored)
            if not kept.same_site:
                with vault.transaction():
                    LAST_BACKUP(restored).put(LastBackup(summary.made))
                kept.files = settings_files.put_back(state, summary.files)
        folder.commit_replacement(stage, state)
        folder.keep_reserve(state)
        return kept
    finally:
        folder.clear_stage(state)
        os.close(hold)


def _require_usable(state: Path, restored: Roster) -> None:
    if bundle_needs.noted(state):
        enrolled = len(TEMPLATES(restored))
        bundle_needs.require_met(state, restored.bundles.current(), enrolled)


def _guard(state: Path, hold: int, restored: Roster, made: float, actor: str) -> Kept:
    occupied, present = (state / PEOPLE_FILE).exists(), None
    with suppress(VaultError):  # Damaged, or another Pi's: the usual reasons to restore.
        present = Roster(Vault.inspect(state, hold)) if occupied else None
    with present if present is not None else nullcontext():
        kept = keep_present(restored, present, made, actor=actor)
    kept.complete &= present is not None or not occupied
    return kept


def _kind(format: int) -> ArchiveKind:
    return ArchiveKind(b"FGBACKUP", "backup", format)


def _pieces(roster: Roster) -> Iterator[_Piece]:
    vault = roster.vault
    for space in sorted(set(vault.spaces()) - {PICTURES.space}):  # A copy would not expire.
        yield from (_RecordBatch(space, rows) for rows in _batches(vault.records(space).read()))
    yield from map(_Entries, _batches(vault.log.rows()))
    for path in roster.bundles.files():
        with path.open("rb") as stream:
            while data := stream.read(_CHUNK):
                yield _Chunk(path.name, data)


def _fill(vault: Vault, summary: Summary, pieces: Iterable[_Piece]) -> None:
    files: dict[str, list[bytes]] = {}
    with vault.adopting(summary.revision, summary.log_checkpoint, summary.log):
        for piece in pieces:
            match piece:
                case _RecordBatch(space, rows):
                    for row in rows:
                        vault.records(space).write(*row)
                case _Entries(rows):
                    vault.log.write_rows(rows)
                case _Chunk(file, data):
                    files.setdefault(file, []).append(data)
    for key, lockout in summary.lockouts.items():
        vault.lockouts.set(key, lockout)
    for file, chunks in files.items():
        if not BUNDLE_FILE.fullmatch(file):
            raise VaultError(f"the backup holds a strange file, {file!r}", "use another backup")
        write_atomic(vault.state / file, b"".join(chunks))


def _batches(rows: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(rows, _ROWS)):
        yield batch
