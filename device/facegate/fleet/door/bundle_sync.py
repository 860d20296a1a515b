"""Keeping a door on its hub's bundle."""

from collections.abc import Callable
from typing import NamedTuple

from facegate.errors import BundleError, FacegateError
from facegate.fleet.door.apply import HUB
from facegate.fleet.protocol.bundle_transfer import Download
from facegate.fleet.protocol.messages import BundleRef, Publication
from facegate.matching.bundle import Bundle
from facegate.records import Roster
from facegate.records.faces import bundle_change
from facegate.records.jobs import Jobs

_RETRY_AFTER = 3600  # Seconds before a refused bundle is tried again.


class _BundleRejection(NamedTuple):
    bundles: tuple[str, str | None]  # The one refused, and the one in use.
    until: float
    why: str


class BundleSync:
    """Downloads and installs the bundle that the hub names. Times are the hub's."""

    def __init__(self, roster: Roster, install: Callable[[Roster, bytes], None]) -> None:
        self._roster = roster
        self._install = install
        self._rejection: _BundleRejection | None = None
        self.download: Download | None = None

    @property
    def problem(self) -> str | None:
        return f"the hub's bundle is refused: {self._rejection.why}" if self._rejection else None

    def review(self, wanted: BundleRef | None, now: float) -> None:
        """Start or stop the download, as `wanted` requires."""
        current, rejection = self._roster.bundles.current_id, self._rejection
        if wanted is None or wanted.id == current:
            self.download = self._rejection = None
            return
        if rejection and rejection.bundles == (wanted.id, current) and now < rejection.until:
            return
        if self.download is None or self.download.bundle_ref != wanted:
            self.download, self._rejection = Download(wanted), None

    def advance(self, fetch: Callable[[str], bytes] | None, now: float) -> bool:
        """Try to install the bundle. False if it has not all come."""
        download = self.download
        if download is None:
            return False
        if fetch:
            for topic in download.missing:
                download.add(Publication(topic, fetch(topic)))
        if download.missing:
            return False
        try:
            self._install(self._roster, download.whole())
        except BundleError as error:
            bundles = download.bundle_ref.id, self._roster.bundles.current_id
            self._rejection = _BundleRejection(bundles, now + _RETRY_AFTER, str(error))
        self.download = None
        return True


def install(roster: Roster, data: bytes) -> None:
    """Install the hub's bundle, unless it has another signer or would cost local people faces."""
    bundle_change.install(roster, Bundle.parse(data), actor=HUB, from_hub=True)


def install_in_child(roster: Roster, data: bytes) -> None:
    """`install`, in a child process, so that the networks stay out of the service's memory."""
    try:
        Jobs(roster.state).run(install, data)
    except FacegateError as error:
        raise BundleError(error.cause, error.remedy) from None
