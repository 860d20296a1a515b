"""Reading files within a size limit, writing them whole or not at all, and locking them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facegate.errors import FacegateError


def write_atomic(
    path: Path, data: bytes | Iterable[bytes], mode: int = 0o600, *, replace: bool = True
) -> None:
    """Put `data` at `path` durably: after a power cut the file is the old one or the new one.

    Without `replace`, an existing file stays and FileExistsError is raised.
    """
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.part")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            with suppress(PermissionError):  # FAT and some network folders have no modes or owners.
                os.fchmod(stream.fileno(), mode)
                if os.geteuid() == 0:  # Under sudo, the folder's owner must still read it.
                    owner = path.parent.stat()
                    os.fchown(stream.fileno(), owner.st_uid, owner.st_gid)
            stream.writelines([data] if isinstance(data, bytes) else data)
            stream.flush()
            os.fsync(stream.fileno())
        (os.replace if replace else os.link)(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a change to a folder's list of files outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def ensure_file(path: Path) -> Path:
    """Make an empty private file, unless there is one."""
    if not path.exists():
        with suppress(FileExistsError):  # Another process made it first.
            write_atomic(path, b"", replace=False)
    return path


def try_lock(path: Path, *, shared: bool = False) -> int | None:
    """A descriptor that holds a `flock` until it is closed, or None if another's is in the way."""
    import fcntl

    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: Path, *, exclusively: bool = False) -> bool:
    """Whether any process holds a lock on a file. False if there is none that we may open."""
    with suppress(FileNotFoundError, PermissionError):
        if (descriptor := try_lock(path, shared=exclusively)) is None:
            return True
        os.close(descriptor)
    return False


@contextmanager
def locked(path: Path, busy: FacegateError) -> Iterator[None]:
    """Hold the only lock on a file or a folder, or raise `busy` at once."""
    if (descriptor := try_lock(path)) is None:
        raise busy
    try:
        yield
    finally:
        os.close(descriptor)


def read_limited(path: Path, limit: int, what: str) -> bytes:
    """The file's bytes, unless there are more than `limit`. `what` is e.g. "a bundle"."""
    with path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size  # `read` reserves all that it is asked for.
        data = stream.read(min(size, limit) + 1)
        if size < len(data) <= limit:  # A pipe, or a file that is growing.
            data += stream.read(limit + 1 - len(data))
    if len(data) > limit:
        raise FacegateError(
            f"{path} is over {limit / 2**20:g} MB, the limit for {what}",
            "check that it is the right file",
        )
    return data


def decode_text(data: bytes, source: object) -> str:
    """UTF-8 text, with or without a byte-order mark. `source` names it in the error."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FacegateError(
            f"{source} is not UTF-8 text (line {line})", "save it again as UTF-8"
        ) from None
