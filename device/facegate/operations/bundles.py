"""Setting up a state folder with a bundle, installing another, and going back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from facegate.errors import BundleError
from facegate.formats.fields import Option
from facegate.operations.operation import operation
from facegate.operations.roles import OWNER
from facegate.records.faces import bundle_change
from facegate.records.faces.bundle_change import InstallResult
from facegate.records.roster import Roster

if TYPE_CHECKING:
    from facegate.matching.bundle import Bundle

ReEnrol = Annotated[
    bool, Option("delete the faces that suit none of its networks: those people must enrol again")
]


@operation("bundles.set_up", locked=False)
def set_up(state: Path, bundle: "Bundle", *, actor: str) -> None:
    """Make a state folder, with its keys and its first bundle."""
    with Roster.open(state, create=True) as roster:
        if roster.bundles.current_id not in (None, bundle.id):
            raise BundleError(
                f"{state} is already set up with another bundle",
                "to change it and keep everyone, run `facegate bundle install`",
            )
        install(roster, bundle, actor=actor)


@operation("bundles.install", OWNER, locked=False)
def install(
    roster: Roster,
    bundle: "Bundle | bytes",
    *,
    actor: str,
    repin: bool = False,
    re_enrol: bool = False,
    seen: str | None = None,
) -> InstallResult:
    return bundle_change.install(
        roster, bundle, actor=actor, repin=repin, re_enrol=re_enrol, seen=seen
    )


@operation("bundles.rollback", OWNER, locked=False)
def rollback(
    roster: Roster, *, actor: str, re_enrol: ReEnrol = False, seen: str | None = None
) -> InstallResult:
    """Go back to the bundle before this one, keeping everyone who has been enrolled since."""
    previous = roster.bundles.previous()
    if previous is None:
        raise BundleError("no earlier bundle from the pinned signer is kept", "install one by file")
    return install(roster, previous, actor=actor, re_enrol=re_enrol, seen=seen)
