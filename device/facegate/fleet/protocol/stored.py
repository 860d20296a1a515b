"""What hubs and doors keep in their vaults, where backups take it too."""

import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from facegate.fleet.protocol.channel import ID_BYTES, Channel
from facegate.fleet.protocol.messages import (
    PROTOCOL,
    RELEASED_NAMES,
    START,
    DoorHealth,
    LogCursor,
    RosterVersion,
    SharedSettings,
)
from facegate.fleet.protocol.outdated import LastSent
from facegate.records.entitlements import Grants, groups_of
from facegate.records.table import Restore, Single
from facegate.schedule import Schedule
from facegate.vault import Vault, folder


class HubState(Struct, frozen=True, rename=RELEASED_NAMES):
    signing_key: bytes
    pin_key: bytes
    restored: float | None  # The time of the last restore that has been reviewed.
    version: RosterVersion = RosterVersion("", 0)
    history: dict[str, int] = {}
    site: bytes = b""  # The digest of the version's `SharedSettings`.
    site_revision: int = 0
    pieces: int = 0  # The most that any bundle has had, all of which may be on the broker.

    @property
    def key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.signing_key)

    @property
    def signer(self) -> bytes:
        return self.key.public_key().public_bytes_raw()


class RestoreDiff(Struct, frozen=True):
    """How a door that is ahead of a restored hub differs from it."""

    erased: list[str]
    changed: list[str]
    unknown: list[str]
    schedules: list[Schedule]
    grants: Grants = {}


class PairedDoor(Struct, frozen=True, omit_defaults=True, rename=RELEASED_NAMES):
    """The hub's record of one door."""

    id: str
    name: str
    channel: Channel
    code: bytes  # The digest of its pairing code, which is good for one pairing.
    grants: Grants
    confirmed: int  # It has applied every erasure up to this revision.
    stream: str = ""
    restarted: int = 0  # The revision at which the stream began.
    cursor: int = START
    unpaired: bool = False
    latest: tuple[int, int] = (0, 0)  # The echo and number of its newest report.
    heard: float | None = None
    missed: float = 0.0  # When it last failed to answer a command.
    silent: bool = False
    health: DoorHealth = DoorHealth()
    merged: LogCursor = LogCursor()
    events_missing: int = 0
    inventoried: RosterVersion | None = None
    diff: RestoreDiff | None = None
    replaces: RosterVersion | None = None
    missed_review: int | None = None  # The revision of a review that it was not there for.
    # Where it has reported from, the latest last, and the echo of its first report from each.
    locations: dict[str, int] = {}
    cloned: bool = False  # Two machines answer for it, so neither can confirm a removal.
    last_sent: LastSent | None = None  # Set if it was paired by an earlier release.

    @property
    def groups(self) -> tuple[str, ...] | None:
        return groups_of(self.grants)

    @property
    def protocol(self) -> int:
        """The version of the protocol that it speaks, as far as its reports show."""
        if self.heard is None and self.last_sent is None:
            return PROTOCOL
        return self.health.protocol or (2 if self.health.software else 1)

    @property
    def outdated(self) -> bool:
        """Whether it gets only removals and lockdowns, until it is upgraded."""
        return self.protocol < PROTOCOL


class Membership(Struct, frozen=True, omit_defaults=True, rename=RELEASED_NAMES):
    """A door's record of its hub. It has `private` until the first header, and then `channel`."""

    private: bytes | None = None
    channel: Channel | None = None
    name: str = ""
    unpaired: bool = False
    heard: float | None = None
    version: RosterVersion | None = None
    stream: str = ""
    cursor: int = START
    site: SharedSettings | None = None
    retired: tuple[str, ...] = ()  # Schedules that the hub has dropped, and someone here still has.
    embedder: str | None = None  # Of the bundle under which the last page was applied.
    mismatched_bundle: str | None = None  # The one in use when a page's templates did not fit it.


HUB = Single("fleet", "hub", HubState, Restore.BACKUP)
MEMBERSHIP = Single("fleet", "door", Membership, Restore.BACKUP)
MACHINE_ID = Single("fleet", "id", bytes, Restore.BACKUP)
ID_LOCATION = Single("fleet", "location", bytes, Restore.BACKUP)  # Where the ID was made.


def hub_state(vault: Vault) -> HubState | None:
    return HUB(vault).get()


def membership(vault: Vault) -> Membership | None:
    return MEMBERSHIP(vault).get()


def machine_id(vault: Vault) -> str:
    """This machine's name in topics, made on first use. It outlives any pairing."""
    if (known := MACHINE_ID(vault).get()) is None:
        with vault.transaction():
            known = MACHINE_ID(vault).get() or renew_machine_id(vault)
    return known.hex()


def renew_machine_id(vault: Vault) -> bytes:
    MACHINE_ID(vault).put(new := secrets.token_bytes(ID_BYTES))
    ID_LOCATION(vault).put(folder.location(vault.state).encode())
    return new


def id_is_copied(vault: Vault) -> bool:
    """Whether the machine ID was made in another place, where it may still be in use."""
    if (made := ID_LOCATION(vault).get()) is None:  # 0.1.0 did not record it.
        return vault.copied and MACHINE_ID(vault).get() is not None
    return made.decode() != folder.location(vault.state)
