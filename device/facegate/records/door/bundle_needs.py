"""What a door needs of a bundle, noted where every way of installing one can check it first.

The note is a file beside the vault, since it is this machine's own and belongs in no backup.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from facegate.errors import BundleError
from facegate.files import write_atomic
from facegate.matching.calibration import one_in

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

_FILE = "bundle-needs.json"


class BundleNeeds(msgspec.Struct, frozen=True):
    """The part of door.toml that a bundle can fall short of."""

    liveness: bool
    false_accept_rate: float
    face_alone: bool = False

    def check(self, bundle: "Bundle", enrolled: int = 1) -> None:
        """Refuse a bundle that is too weak. By face alone, everyone enrolled shares the rate."""
        if self.liveness and not bundle.liveness:
            raise BundleError(
                "the bundle has no spoof check, so a photograph would pass",
                "install one that has, or accept that with `liveness = false` under [face] in "
                "door.toml",
            )
        rate = self.false_accept_rate / (max(enrolled, 1) if self.face_alone else 1)
        try:
            bundle.calibration.threshold(rate)
        except BundleError:
            raise BundleError(
                f"the bundle was measured to {one_in(bundle.calibration.best_rate)} false accepts, "
                f"and this door asks for {one_in(rate)}",
                "install a better one, or raise `false_accept_rate` under [face] in door.toml",
            ) from None


def note(state: Path, needs: BundleNeeds | None) -> None:
    """Note the needs of a door that is starting. A full disk must not keep it from starting."""
    with suppress(OSError):
        write_atomic(state / _FILE, msgspec.json.encode(needs))


def noted(state: Path) -> bool:
    """Whether a door has ever been started on this folder."""
    return (state / _FILE).exists()


def require_met(state: Path, bundle: "Bundle", enrolled: int = 1) -> None:
    """Refuse a bundle that this folder's door, as it was last started, would refuse."""
    try:
        needs = msgspec.json.decode((state / _FILE).read_bytes(), type=BundleNeeds | None)
    except (FileNotFoundError, msgspec.DecodeError):  # No door runs here, or its start mends this.
        return
    try:
        if needs:
            needs.check(bundle, enrolled)
    except BundleError as error:
        raise BundleError(
            f"nothing has changed, since the door would stop working: {error.cause}",
            f"{error.remedy} and restart the door",
        ) from None
