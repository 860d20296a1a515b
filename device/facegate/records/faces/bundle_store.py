"""The bundles kept in the state folder: the one in use, the one before, and the pinned signer."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from facegate.errors import BundleError
from facegate.files import write_atomic
from facegate.records.table import Restore, Single
from facegate.vault import TamperError, Vault
from facegate.vault.sealing import Sealer, new_key

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

# A bundle's file, or the draft of one.
BUNDLE_FILE = re.compile(r"\.?bundle-[0-9a-f]{32}\.[\w.]+")


class Slot(msgspec.Struct, frozen=True):
    """A stored bundle. A personal one is encrypted, under a key of its own."""

    id: str
    embedder: str
    key: bytes | None

    @property
    def file(self) -> str:
        return f"bundle-{self.id}.{'sealed' if self.key else 'fgm'}"


class Installed(msgspec.Struct, frozen=True):
    """The stored bundles, and the public key that must have signed them."""

    signer: bytes
    current: Slot
    previous: Slot | None = None

    @property
    def slots(self) -> list[Slot]:
        return [self.current, self.previous] if self.previous else [self.current]


INSTALLED = Single("site", "bundles", Installed, Restore.BACKUP)


class BundleStore:
    """The installed bundles. Change them through `operations.bundles`, which minds templates."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._installed = INSTALLED(vault)

    @property
    def installed(self) -> Installed | None:
        return self._installed.get()

    @property
    def current_id(self) -> str | None:
        """The ID of the bundle in use. Cheap to poll."""
        installed = self.installed
        return installed.current.id if installed else None

    def current(self) -> "Bundle":
        """The bundle in use, checked against the pinned signer."""
        if installed := self.installed:
            return self._read(installed.current, installed.signer)
        raise BundleError(f"{self._vault.state} has no bundle", "run `facegate init site.fgm`")

    def previous(self) -> "Bundle | None":
        installed = self.installed
        if installed is None or installed.previous is None:
            return None
        return self._read(installed.previous, installed.signer)

    def put(self, bundle: "Bundle") -> None:
        """Make a bundle the current one, inside the caller's transaction. `sweep` after it."""
        old = self.installed
        slot = next((slot for slot in old.slots if slot.id == bundle.id), None) if old else None
        slot = slot or Slot(bundle.id, bundle.embedder, new_key() if bundle.personal else None)
        data = Sealer(slot.key).seal(bundle.data, "bundle") if slot.key else bundle.data
        write_atomic(self._path(slot), data)
        # Rolling back must not bring back a signer who is no longer trusted.
        kept = old.slots if old and old.signer == bundle.signer else []
        previous = next((other for other in kept if other != slot), None)
        self._installed.put(Installed(bundle.signer, slot, previous))

    def files(self) -> list[Path]:
        installed = self.installed
        paths = [self._path(slot) for slot in installed.slots] if installed else []
        return [path for path in paths if path.exists()]  # A lost one must not stop a backup.

    def sweep(self) -> None:
        """Delete the files of older bundles, and of installations that did not finish."""
        with self._vault.transaction():
            for path in set(self._vault.state.iterdir()) - set(self.files()):
                if BUNDLE_FILE.fullmatch(path.name):
                    path.unlink()

    def _path(self, slot: Slot) -> Path:
        return self._vault.state / slot.file

    def _read(self, slot: Slot, signer: bytes) -> "Bundle":
        from facegate.matching.bundle import Bundle

        path = self._path(slot)
        try:
            data = path.read_bytes()
            bundle = Bundle.parse(
                Sealer(slot.key).unseal(data, "bundle") if slot.key else data, signer
            )
        except (FileNotFoundError, TamperError, BundleError):
            bundle = None
        if bundle is None or bundle.id != slot.id:
            raise BundleError(
                f"{path} is missing, damaged or not the bundle that was installed",
                "install it again with `facegate bundle install`",
            )
        return bundle
