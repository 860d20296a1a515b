"""What programs import as `facegate.Verifier`. Unlike `matching`, it may read the state folder."""

from os import PathLike
from pathlib import Path
from typing import Self

from facegate.errors import BundleError
from facegate.matching.bundle import Bundle
from facegate.matching.bundle_parts import Threads
from facegate.matching.verifier import Verifier
from facegate.state_folder import default_state


class PublicVerifier(Verifier):
    """A Verifier that can also find the installed bundle."""

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        threads: Threads = 1,
        *,
        false_accept_rate: float | None = None,
        signer: bytes | None = None,
    ) -> Self:
        """Read a bundle file or, with no path, the bundle that the `facegate` command uses.

        With `signer`, an Ed25519 public key, refuse one that another signed.
        """
        if path is not None:
            bundle = Bundle.read(path, signer)
        else:
            bundle = installed_bundle(default_state())
            if signer is not None:
                bundle = Bundle.parse(bundle.data, signer, name="the installed bundle")
        return cls(bundle, threads=threads, false_accept_rate=false_accept_rate)


def installed_bundle(state: Path) -> Bundle:
    """The bundle in use in a state folder, checked against the signer pinned there."""
    from facegate.records import Roster

    if not state.exists():
        raise BundleError(
            f"no bundle is installed in {state}", "run `facegate-trainer build --install`"
        )
    with Roster.open(state, read_only=True) as roster:
        return roster.bundles.current()
